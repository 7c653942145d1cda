"""What `rerun` finds to have changed."""

import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

import taskmill
from support import records
from support.pictures import photo
from support.script import chain_of, cite, plan
from support.server import Fail
from support.table import copying

COLUMNS = ["fee:number=What fee?", "law=Which law?"]


def sides(changes):
    kinds = {kind: getattr(changes, kind) for kind in ("added", "removed", "changed")}
    return {kind: [(c.old, c.new) for c in some] for kind, some in kinds.items() if some}


def same(is_it):
    return {"pairs": [{"old": 1, "new": 1, "same": is_it}]}


def test_cells_are_added_removed_and_changed_and_open_the_report(run, client, folder):
    first = run(docs=folder, column=COLUMNS)
    Path("d/a.txt").write_text("The fee is 110.")
    Path("d/b.txt").rename("d/renamed.txt")
    Path("d/c.txt").write_text("The fee is 5.")
    result = client.rerun(first.id)
    assert (first.changes, result.changes.since) == (None, first.id)
    expected = {"added": [(None, 5)], "removed": [("Scots law", None)], "changed": [(100, 110)]}
    assert sides(result.changes) == expected
    assert result.changes.changed[0].old_quotes == ["The fee is 100."]
    assert result.report.startswith(
        f"## What changed since {first.id}\n\n- Changed: d/a.txt, fee: 100"
    )


def test_a_row_that_fails_is_not_removed(run, client, folder, script):
    first = run(docs=folder, column=COLUMNS)
    Path("d/a.txt").write_text("The fee is 110.")
    script.row = "I can't."
    failed = client.rerun(first.id)
    assert (sides(failed.changes), failed.changes.not_compared) == ({}, ["d/a.txt"])
    assert "Nothing has changed" not in failed.report


def test_values_that_swap_places_have_changed(run, client, folder, script):
    first = run(docs=folder, column=COLUMNS[0])
    (
        Path("d/a.txt").rename("spare"),
        Path("d/b.txt").rename("d/a.txt"),
        Path("spare").rename("d/b.txt"),
    )
    assert sides(client.rerun(first.id).changes) == {"changed": [(100, 200), (200, 100)]}
    Path("now.txt").write_text("The fee is 10.\n\nThe fee is 20.")
    first = run(docs="now.txt", column=COLUMNS[0])
    Path("now.txt").write_text("The fee is 20.\n\nThe fee is 10.")
    assert sides(client.rerun(first.id).changes) == {"changed": [(10, 20)]}


def test_only_equal_content_is_a_rename(run, client, folder):
    first = run(docs=folder, column=COLUMNS)
    Path("d/b.txt").rename("d/c.txt").write_text("With Cedar. The fee is 200.")
    expected = {"added": [(None, 200)], "removed": [(200, None)]}
    assert sides(client.rerun(first.id).changes) == expected


def test_a_damaged_file_is_named_and_its_claims_are_not_removed(run, client, folder):
    first = run("Fees?", docs=folder)
    Path("d/b.txt").write_bytes(bytes(500))
    changes = client.rerun(first.id).changes
    assert (sides(changes), changes.not_compared) == ({}, ["d/b.txt"])


def test_other_words_for_the_same_passage_are_no_change(run, client, folder, script, model):
    first = run(docs="d/a.txt", column="law=Which law?")
    Path("d/a.txt").write_text("The fee is 100. The law is Scots law.\n")
    script.row = {"cells": [{"column": "law", "sentences": [2], "value": "Scots"}]}
    result = client.rerun(first.id)
    assert (sides(result.changes), model.calls("compare")) == ({}, [])
    assert "Nothing has changed." in result.report


@pytest.mark.parametrize("is_it", [True, False])
def test_a_judge_says_whether_a_reworded_text_is_the_same(run, client, folder, script, is_it):
    first = run(docs="d/a.txt", column="law=Which law?")
    Path("d/a.txt").write_text("The law is that of Scotland.")
    script.compare = same(is_it)
    assert bool(client.rerun(first.id).changes.changed) != is_it


def test_claims_differ_by_their_evidence_and_not_by_what_the_model_mentions(
    run, client, folder, script, model
):
    first = run("Fees?", docs=folder)
    script.finish = "ANSWER: A fee is due [1].\n\nAs it happens, a fee is due [1]."
    assert sides(client.rerun(first.id).changes) == {}
    assert "compare" not in map(chain_of, model.asked)


@pytest.mark.parametrize(
    ("text", "ruling", "check", "is_changed"),
    [
        ("The fee comes to 200.", same(True), "model", False),
        ("The fee is 250.", same(True), "model", True),
        ("The fee is not 200.", same(False), "model", True),
        ("The fee is not 200.", None, "code", True),
        ("The fee is 250.", "Hard to say.", "model", True),
    ],
)
def test_a_claim_whose_quote_was_edited(
    run, folder, script, monkeypatch, text, ruling, check, is_changed
):
    monkeypatch.setenv("TASKMILL_CHECK_CLAIMS", check)
    first = run("Fees?", docs=folder)
    Path("d/b.txt").write_text(text)
    script.compare = ruling
    changes = taskmill.Client().rerun(first.id).changes
    assert (changes.added, changes.removed) == ([], [])
    quotes = [(change.old_quotes, change.new_quotes) for change in changes.changed]
    assert quotes == [(["The fee is 200."], [text])] * is_changed


def giving(value):
    return {"cells": [{"column": "fee", "sentences": [1], "value": value}]}


@pytest.mark.parametrize(
    ("text", "value", "ruling", "is_changed"),
    [
        ("# Fees\n\nThe fee is £900 a month.", "900 GBP a month", same(True), True),
        ("# Fees\n\nThe fee is $900 a year.", "900 USD a year", same(True), True),
        ("# Fees\n\nThe fee is £900 a month.", "900 GBP a year", same(False), True),
        ("# Fees, in thousands\n\nThe fee is £900 a year.", "900 GBP a year", "Unsure.", True),
        ("# Fees\n\nWe charge £900 a year.", "900 GBP a year", same(True), False),
    ],
)
def test_an_equal_figure_is_the_same_only_if_that_is_shown(
    run, client, folder, script, text, value, ruling, is_changed
):
    Path("a.md").write_text("# Fees\n\nThe fee is £900 a year.")
    script.row = giving("900 GBP a year")
    first = run(docs="a.md", column=COLUMNS[0])
    Path("a.md").write_text(text)
    script.row, script.compare = giving(value), ruling
    assert bool(client.rerun(first.id).changes.changed) == is_changed


def test_a_name_that_moves_under_another_heading_has_changed(run, client, folder, script):
    script.compare = same(False)
    Path("a.md").write_text("# Approved\n\nThe fee goes to Alder.\n\n# Banned\n\nNo one.")
    first = run("Who is approved?", docs="a.md")
    Path("a.md").write_text("# Approved\n\nNo one.\n\n# Banned\n\nThe fee goes to Alder.")
    result = client.rerun(first.id)
    assert [(c.old_heading, c.new_heading) for c in result.changes.changed] == [
        ("Approved", "Banned")
    ]
    assert "Banned: " in result.report


@pytest.mark.parametrize("column", [COLUMNS, []], ids=["table", "report"])
def test_a_new_file_that_gives_nothing_is_named_once(run, client, folder, column):
    first = run(docs=folder, column=column)
    Path("d/damaged.pdf").write_bytes(b"%PDF-1.4")
    Path("d/refused.pages").write_text("Hello.")
    Path("d/silent.txt").write_text("Hello.")
    second = client.rerun(first.id)
    unread = ["d/damaged.pdf", "d/refused.pages"]
    assert sorted(c.source for c in second.changes.added) == [*unread, "d/silent.txt"]
    assert sorted(second.changes.not_compared) == unread
    assert "Nothing has changed" in client.rerun(second.id).report


def test_a_skipped_cell_is_not_compared_and_then_asked_again(run, client, folder, script):
    first = run(docs=folder, column=COLUMNS)
    Path("d/a.txt").write_text("The fee is 110. The law is Scots law.")
    script.row = lambda asked: {"cells": copying(asked)["cells"][1:]}
    second = client.rerun(first.id)
    assert (sides(second.changes), second.changes.not_compared) == ({}, ["d/a.txt"])
    script.row = copying
    assert sides(client.rerun(second.id).changes) == {"changed": [(100, 110)]}


def test_an_unverified_value_is_told_with_its_mark_and_not_asked_again(
    run, client, folder, script, model
):
    first = run(docs="d/b.txt", column=COLUMNS[0])
    Path("d/b.txt").write_text("The fee is 250.")
    script.row = {"cells": [{"column": "fee", "sentences": [], "value": "260"}]}
    second = client.rerun(first.id)
    assert second.changes.changed[0].unverified and "260 [unverified]" in second.report.replace(
        "\\", ""
    )
    script.row = copying
    client.rerun(second.id, column=COLUMNS[1])
    assert "What fee?" not in model.calls("row")[-1].text


def test_if_one_source_is_gone_the_other_is_still_read(run, client, folder):
    Path("e").mkdir(), Path("e/c.txt").write_text("The fee is 7.")
    first = run(docs=[folder, "e"], column=COLUMNS[0])
    shutil.rmtree("e")
    Path("d/b.txt").write_text("The fee is 250.")
    result = client.rerun(first.id)
    assert (sides(result.changes), result.changes.not_compared) == (
        {"changed": [(200, 250)]},
        ["e"],
    )
    assert [row.cells["fee"].value for row in result.table.rows] == [100, 250, 7]


def test_cells_that_no_judge_saw_are_judged_on_a_rerun_with_one(run, client, folder, model):
    first = run(docs=folder, column=COLUMNS[0], settings={"check_claims": "code"})
    client.rerun(first.id)
    assert "What fee? Answer: 200" in "".join(asked.text for asked in model.calls("judge"))


def test_a_cell_from_before_a_steering_note_is_asked_again(client, folder, model, start_worker):
    sample = taskmill.run("Go", docs=folder, column=COLUMNS[0], sample=1, client=client)
    client.resume(sample.id), client.steer(sample.id, "Without tax.")
    start_worker()
    client.result(sample.id, wait=True)
    client.rerun(sample.id)
    assert ["d/a.txt" in asked.text for asked in model.calls("row")] == [True, False, True]


def test_old_cells_stay_if_a_new_column_fails(run, client, folder, script):
    first = run(docs=folder, column=COLUMNS[0])
    script.row = Fail(400, "No.")
    rows = client.rerun(first.id, column=COLUMNS[1]).table.rows
    assert [(row.state, row.cells["fee"].value) for row in rows] == [
        ("failed", 100),
        ("failed", 200),
    ]


def test_reused_rows_take_no_iteration(run, client, folder):
    first = run(docs=folder, column=COLUMNS[0])
    Path("d/a.txt").write_text("The fee is 110.")
    result = client.rerun(first.id, max_iterations=1)
    assert (result.state, result.usage.iterations, result.table.counts.done) == ("done", 1, 2)


@pytest.mark.parametrize("seed", range(2))
def test_each_edit_of_a_value_is_told_once_and_nothing_else(run, client, folder, script, seed):
    """Fees all differ, and a file that waits for an answer is left alone until it has one."""
    chance, fresh = random.Random(seed), iter(range(1000, 9999))
    fees, waiting = {"d/a.txt": 100, "d/b.txt": 200}, set()
    expected, told = Counter(), Counter()

    def write(name, fee):
        Path(name).write_text(f"The fee is {fee}. Note {next(fresh)}.")
        expected[fees.get(name), fee] += fees.get(name) != fee
        fees[name] = fee

    def edit(name):
        match chance.choice(["raise", "touch", "rename", "remove", "add"]):
            case "raise":
                write(name, next(fresh))
            case "touch":
                write(name, fees[name])
            case "rename":
                fees[str(Path(name).rename(f"d/{next(fresh)}.txt"))] = fees.pop(name)
            case "remove" if len(fees) > 2:
                Path(name).unlink()
                expected[fees.pop(name), None] += 1
            case _:
                write(f"d/{next(fresh)}.txt", next(fresh))

    def unreliable(asked):
        fault = chance.choice(
            [None, None, Fail(400, "No."), {"cells": copying(asked)["cells"][1:]}]
        )
        return fault if fault and "What fee?" in asked.text else copying(asked)

    columns = [COLUMNS[0], "note=What note?"]
    result = run(docs=folder, column=columns)
    for rounds_left in range(6, -1, -1):
        for name in sorted(fees.keys() - waiting) if rounds_left else ():
            edit(name)
        script.row = unreliable if rounds_left else copying
        result = client.rerun(result.id)
        changes, waiting = result.changes, set(result.changes.not_compared)
        told.update((c.old, c.new) for c in (*changes.added, *changes.removed, *changes.changed))
    assert (+told, waiting) == (+expected, set())


def test_a_text_that_is_read_from_a_picture_can_change(run, client, folder, script, without_ocr):
    Path("a.png").write_bytes(photo(50))
    script.row = giving("Acme")
    first = run(docs="a.png", column="fee=Who gets the fee?")
    Path("a.png").write_bytes(photo(120))
    script.row = giving("Globex")
    assert sides(client.rerun(first.id).changes) == {"changed": [("Acme", "Globex")]}


def test_a_damaged_amendment_is_told_once(run, client, folder):
    Path("d/acme").mkdir(), Path("d/acme/deal.txt").write_text("The fee is 7.")
    first = run(docs=folder, column=COLUMNS[0], each="folder")
    Path("d/acme/amendment.pdf").write_bytes(b"%PDF-1.4")
    second = client.rerun(first.id)
    assert second.changes.not_compared == ["d/acme/amendment.pdf"]
    assert client.rerun(second.id).changes.not_compared == []


def test_a_report_that_depends_on_the_day_can_change_by_itself(run, client, folder, script):
    script.plan = plan("Find what is due")
    script.plan["criteria"][0] |= {"needs_evidence": True, "depends_on_today": True}
    script.finish = lambda asked: f"ANSWER: It is due {cite(asked, 'fee is 100')}."
    first = run("What is due?", docs=folder)
    script.finish = lambda asked: f"ANSWER: It is due {cite(asked, 'fee is 200')}."
    changes = client.rerun(first.id).changes
    assert [c.new_quotes for c in (*changes.added, *changes.changed)] == [["The fee is 200."]]


def test_records_are_compared_with_the_last_run_that_read_them(run, client, folder, script):
    Path("i").mkdir(), Path("i/a.md").write_text(records.invoice(1, [5, 6, 7], total=False))
    script.records = records.reading
    first = run(docs="i", column=records.COLUMNS, each="record")
    Path("i/a.md").write_text(records.invoice(1, [5, 9], total=False))
    script.records = Fail(400, "No.")
    second = client.rerun(first.id)
    Path("i/empty.md").write_text("Hello.")
    script.records = records.reading
    told = sides(client.rerun(second.id).changes)
    assert (second.changes.not_compared, told["changed"]) == (["i/a.md"], [(6, 9)])
    assert (told["added"], (7, None) in told["removed"]) == ([(None, None)], True)
