"""A claim that a source lacks something stands only if that source was read for it."""

import re
from pathlib import Path

import pytest

from support import files
from support.script import cite, judging, lacking, plan, text_of
from support.server import Fail
from support.table import reporting

NO_PENALTY = "There is no penalty."
FILLER = "".join(f"# Part {n}\n\n{'Nothing much happens here. ' * 30}\n\n" for n in range(40))


@pytest.fixture
def ask(run, script):
    """The writer answers that there is no penalty. The contracts are longer than the window."""
    Path("d").mkdir()
    Path("d/a.md").write_text(f"The fee is 5.\n\n{FILLER}")
    script.plan = plan("What is the fee?")
    script.task = lambda asked: f"The fee is 5 {cite(asked, 'The fee')}."
    script.finish = f"ANSWER: {NO_PENALTY}\n\nThe fee is 5 [1]. {NO_PENALTY}"
    script.judge, script.absence = judging(absence="no penalty"), lacking("Late payers")
    return lambda **options: run("Is there a penalty?", **{"docs": "d"} | options)


def about(*names, **fields):
    def reply(asked):
        numbers = [int(re.search(rf"^(\d+)\. {name}", asked.text, re.M)[1]) for name in names]
        return {"claims": [{"claim": 1, "files": numbers, **fields}]}

    return reply


def test_it_is_supported_once_every_part_was_read_and_the_report_says_so(ask, model):
    result = ask()
    read = "".join(asked.text for asked in model.calls("absence"))
    assert (len(model.calls("absence")) > 1, all(f"Part {n} " in read for n in range(40))) == (
        True,
        True,
    )
    assert (result.answer, result.claims[1].verdict) == (NO_PENALTY, "supported")
    assert "“There is no penalty” Read whole for it: d/a.md." in result.report


def test_a_clause_deep_in_the_file_contradicts_it(ask):
    Path("d/a.md").write_text(f"The fee is 5.\n\n{FILLER}Late payers owe a tenth more.")
    result = ask()
    assert (result.state, result.answer) == ("partial", f"{NO_PENALTY} [unverified]")
    assert "Late payers owe a tenth more." in result.claims[1].reason


def test_only_the_files_that_it_is_about_are_read(ask, script, model):
    Path("d/b.md").write_text("Late payers owe a tenth more.")
    script.where = about("d/a.md")
    assert ask().claims[1].verdict == "supported"
    script.where = about(all_files=True)
    assert ask().claims[1].verdict == "contradicted"


@pytest.mark.parametrize("fault", ["judge", "budget", "file"])
def test_if_not_all_could_be_read_it_says_so_where_it_stands(ask, script, fault):
    options = {"max_tokens": 16_000} if fault == "budget" else {}
    if fault == "judge":
        script.absence = lambda asked: (
            Fail(400, "No.") if "Part 30" in asked.text else lacking()(asked)
        )
    if fault == "file":
        Path("d/b.pdf").write_bytes(files.pdf("x", password="x"))
        script.where = about(all_files=True)
    result = ask(**options)
    assert (result.answer, result.claims[1].verdict) == (f"{NO_PENALTY} [unchecked]", "unchecked")
    assert text_of(result).startswith("The fee is 5 [1]. There is no penalty [unchecked].")


@pytest.mark.parametrize(("as_not_found", "verdict"), [(True, "supported"), (False, "unsupported")])
def test_of_the_web_it_can_say_only_that_none_was_found(site, ask, script, as_not_found, verdict):
    script.where = about(web=True, as_not_found=as_not_found)
    claim = ask(web=True).claims[1]
    assert claim.verdict == verdict
    assert ("“What is the fee?”" if as_not_found else "none was found") in claim.reason


@pytest.mark.parametrize(
    ("ruling", "rest", "cell"),
    [
        ("absence", "", (True, "found")),
        ("absence", "Late payers owe more.", (True, "unverified")),
        ("silent", "", (None, "not_stated")),
    ],
)
def test_a_breach_that_rests_on_a_missing_clause_is_kept(run, script, ruling, rest, cell):
    Path("a.md").write_text(f"The fee is 5. {rest}")
    script.row = {"cells": [{"column": "breach", "sentences": [1], "value": "true"}]}
    script.judge, script.absence = judging(**{ruling: "policy"}), lacking("Late payers")
    script.task = reporting
    (row,) = run(docs="a.md", column="breach:bool=Does it lack the policy's penalty?").table.rows
    assert (row.cells["breach"].value, row.cells["breach"].state) == cell
