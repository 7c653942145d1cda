"""What `rerun` finds to have changed."""

from pathlib import Path

import pytest

import taskmill
from support.script import chain_of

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


def test_a_file_that_is_renamed_and_touched_has_not_changed(run, client, folder):
    first = run(docs=folder, column=COLUMNS)
    Path("d/b.txt").rename("d/c.txt").write_text("The fee is 200. Thanks.")
    assert sides(client.rerun(first.id).changes) == {}


def test_a_damaged_file_is_named_and_its_claims_are_not_removed(run, client, folder):
    first = run("Fees?", docs=folder)
    Path("d/b.txt").write_bytes(bytes(500))
    changes = client.rerun(first.id).changes
    assert (sides(changes), changes.not_compared) == ({}, ["d/b.txt"])


def test_other_words_for_the_same_quote_are_no_change(run, client, folder, script, model):
    first = run(docs="d/a.txt", column="law=Which law?")
    Path("d/a.txt").write_text("The fee is 1. The law is Scots law.")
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
