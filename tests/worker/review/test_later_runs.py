"""A review holds in later runs while its document is unchanged, and is flagged otherwise."""

import shutil
from pathlib import Path

from support import directory
from support.records import COLUMNS, invoice, reading
from support.script import answer, cite, design
from support.table import reporting


def test_it_survives_a_rerun_a_rename_and_the_deletion_of_its_run(run, client, deals, cell, redis):
    first = run(**deals)
    client.correct(first.id, "a.md", "fee", 1300, note="Amended.")
    client.confirm(first.id, "b.md", "law")
    shutil.copy("d/a.md", "d/twin.md")
    Path("d/b.md").rename("d/e.md")
    second = client.rerun(first.id)
    client.delete(first.id)
    kept = cell(second.id, "d/a.md", "fee")
    assert (kept.value, kept.was, kept.review, kept.note) == (1300, 1200, "corrected", "Amended.")
    assert cell(second.id, "d/e.md", "law").review == "confirmed"
    assert cell(second.id, "d/twin.md", "fee").review is None
    assert (second.changes.changed, second.corrections_since_report) == ([], 0)
    client.delete(second.id)
    assert not redis.keys("*:reviews:*") + redis.keys("*:series:*")


def test_an_edited_document_or_question_flags_it_for_another_look(run, client, deals, cell):
    first = run(**deals)
    client.correct(first.id, "a.md", "fee", 1300)
    client.confirm(first.id, "b.md", "law")
    Path("d/a.md").write_text("The fee is 1500 GBP a month.")
    second = client.rerun(first.id, column="law=Which law governs disputes?")
    flagged = cell(second.id, "d/a.md", "fee")
    assert (flagged.value, flagged.review, flagged.outdated_review.value) == (1500, None, 1300)
    waiting = [(item.source, item.column.name) for item in client.review(second.id)]
    assert waiting == [("d/a.md", "fee"), ("d/b.md", "law"), ("d/c.md", "fee")]
    assert client.confirm(second.id, "a.md", "fee").cell.outdated_review is None
    assert cell(first.id, "d/a.md", "fee").value == 1300


def test_a_changed_reference_flags_it(run, client, deals, cell):
    Path("policy.md").write_text("Fees must be low.")
    first = run(**deals, reference="policy.md")
    client.confirm(first.id, "a.md", "fee")
    Path("policy.md").write_text("Fees may be high.")
    assert cell(client.rerun(first.id).id, "d/a.md", "fee").outdated_review.review == "confirmed"


def test_it_reaches_a_schedules_later_runs_but_never_its_earlier_ones(
    client, deals, cell, cli, monkeypatch
):
    monkeypatch.setenv("TASKMILL_WATCHED_FOLDERS", str(Path("d").absolute()))
    client.add_schedule("deals", "Review them", every="1d", web=False, **deals)

    def fired(name):
        Path("d", name).write_text(f"The law is {name}.")
        client.run_schedule("deals")
        cli("worker", "--burst")
        return client.schedule("deals").runs[0].id

    first, second = fired("x.md"), fired("y.md")
    client.correct(first, "a.md", "fee", 1300)
    client.correct(second, "b.md", "law", "Manx")
    third = fired("z.md")
    assert [cell(run, "d/a.md", "fee").value for run in (first, second, third)] == [1300] * 3
    laws = [cell(run, "d/b.md", "law").value for run in (first, second, third)]
    assert (laws, client.status(third).changes.changed) == (["Irish", "Manx", "Manx"], [])


def test_a_corrected_record_makes_its_document_add_up_and_is_found_when_read_again(
    run, client, script, cell
):
    def careless(asked):
        said = reading(asked)
        for record in said["records"]:
            record["values"][2] = "3" if record["values"][1] == "A-3" else record["values"][2]
        return said

    def missing_the_first_too(asked):
        return (said := careless(asked)) | {"records": said["records"][1:]}

    script.records, script.task = missing_the_first_too, reporting
    Path("d").mkdir()
    Path("d/a.md").write_text(invoice("A", [5, 7, 9]))
    first = run(docs="d", each="record", column=COLUMNS)
    assert [item.row for item in client.review(first.id)] == ["t1.1"]
    client.correct(first.id, "t1.1.2", "amount", 9)
    (waiting,) = client.review(first.id)
    assert [(c.printed, c.extracted, c.agrees) for c in waiting.document.checks] == [
        (21, 16, False)
    ]
    assert client.confirm(first.id, "a.md", note="One is missing.").document.review == "confirmed"
    assert client.review(first.id) == []
    script.records = careless
    second = client.rerun(first.id)
    assert [row.cells["amount"].review for row in second.table.rows] == [None, None, "corrected"]
    assert [check.agrees for check in second.table.documents[0].checks] == [True]
    assert "doesn't add up" not in second.report


def test_correcting_the_condition_moves_a_row_and_a_rerun_fills_it_in(
    mills, run, client, cell, script
):
    first = run(directory.OBJECTIVE, web=True)
    out = next(row.source for row in first.table.rows if row.state == "excluded")
    client.correct(first.id, "Mill 1", "qualifies", "no")
    assert client.status(first.id).table.counts.excluded == first.table.counts.excluded + 1
    client.correct(first.id, out, "qualifies", "yes")
    client.confirm(first.id, "Mill 2", "price")
    assert "A rerun fills it in" in cell(first.id, out, "price").reason
    usual = script.task
    script.task = lambda asked: (
        answer(
            f"qualifies: false {cite(asked, 'not organic')}\nprice: 104 {cite(asked, 'charges')}"
        )
        if "It is not organic" in asked.text
        and "look no further" not in asked.text
        and directory.is_for_a_row(asked)
        else usual(asked)
    )
    second = client.rerun(first.id)
    states = {row.source: row.state for row in second.table.rows}
    assert (states["Mill 1"], states[out]) == ("excluded", "done")
    assert cell(second.id, out, "price").state == "found"
    assert cell(second.id, "Mill 2", "price").review == "confirmed"
    client.undo(second.id, out, "qualifies")
    assert (
        next(r for r in client.result(second.id).table.rows if r.source == out).state == "excluded"
    )


def test_a_vanished_twins_review_stays_off_the_row_that_is_left(run, client, deals, cell):
    shutil.copy("d/a.md", "d/twin.md")
    first = run(**deals)
    client.correct(first.id, "a.md", "fee", 1300)
    client.correct(first.id, "twin.md", "fee", None, note="A duplicate.")
    Path("d/twin.md").unlink()
    assert cell(client.rerun(first.id).id, "d/a.md", "fee").value == 1300


def test_a_second_rerun_of_one_objective_has_the_first_reruns_corrections(run, client, deals, cell):
    first = run(**deals)
    client.correct(client.rerun(first.id).id, "a.md", "fee", 1300)
    assert cell(client.rerun(first.id).id, "d/a.md", "fee").value == 1300
    assert cell(first.id, "d/a.md", "fee").value == 1200


def test_a_reworded_schedule_keeps_its_corrections(client, deals, cell, cli, script, monkeypatch):
    monkeypatch.setenv("TASKMILL_WATCHED_FOLDERS", str(Path("d").absolute()))
    script.design = design("fee:number")
    client.add_schedule("deals", "Review them", every="1d", web=False, docs="d", each="file")
    cli("worker", "--burst")
    client.correct(client.schedule("deals").runs[0].id, "a.md", "fee", 1300)
    client.edit_schedule("deals", objective="Review them all")
    client.run_schedule("deals")
    cli("worker", "--burst")
    second, _ = client.schedule("deals").runs
    assert cell(second.id, "d/a.md", "fee").value == 1300


def test_a_change_never_gives_a_persons_value_the_models_quote(run, client, deals):
    first = run(**deals)
    client.correct(first.id, "a.md", "fee", 1300)
    Path("d/a.md").write_text("The law is Scots. The fee is 1200 GBP a month. Signed.")
    Path("d/b.md").write_text("The law is Manx.")
    second = client.rerun(first.id)
    fee, law = second.changes.changed
    assert (fee.old, fee.old_quotes, fee.unverified, law.new) == (1300, [], True, "Manx")
    client.correct(second.id, "b.md", "law", "Irish")
    client.ask(second.id, rewrite=True)
    assert client.status(second.id).changes.changed == [fee]


def test_an_accepted_document_is_doubted_again_when_its_sum_changes(run, client, script):
    script.records, script.task = reading, reporting
    Path("a.md").write_text(invoice("A", [5, 7, 9]))
    first = run(docs="a.md", each="record", column=COLUMNS)
    client.correct(first.id, "t1.1.2", "amount", 70)
    client.confirm(first.id, "a.md")
    assert client.review(first.id) == []
    client.correct(first.id, "t1.1.3", "amount", 900)
    assert [item.row for item in client.review(first.id)] == ["t1.1"]
