"""A small model copies values from the likeliest sentences, and its judgments are unverified."""

from pathlib import Path

import pytest

from taskmill_planner.text.dates import dates_in

TEXT = """This lease was signed on the 3rd day of March, 2024. The tenant must keep insurance.
The law of Scotland governs the lease."""
ANSWERS = {"signed": "March 3, 2024", "insurance": "yes", "law": "Scotland"}


def test_values_are_copied_and_a_silent_document_costs_no_call(run, script, model):
    def reading(asked):
        question = asked.messages[-1][1].rpartition("Question:")[2]
        return {"answer": next(v for k, v in ANSWERS.items() if k in question), "found": True}

    Path("a.md").write_text(TEXT)
    script.before = reading
    columns = [
        "day:date=When was it signed?",
        "cover:bool=Must the tenant keep insurance?",
        "law=Which law governs the lease?",
        "pets:bool=Are dogs welcome?",
    ]
    result = run(docs="a.md", column=columns, settings={"prompts": "compact"})
    cells = result.table.rows[0].cells.values()
    assert [(cell.value, cell.state) for cell in cells] == [
        ("2024-03-03", "found"),
        (True, "unverified"),
        ("Scotland", "found"),
        (None, "not_stated"),
    ]
    assert (len(model.asked), "- Scotland: 1 [" in result.report) == (3, True)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("as of this 24th day of January, 2014 (the Date)", ["2014-01-24"]),
        ("from Jan. 5, 2020 to 13/02/2021", ["2020-01-05", "2021-02-13"]),
        ("2024年1月15日に締結", ["2024-01-15"]),
        ("on 01/02/2024, or in March 2024, or on 31 June 2024", []),
    ],
)
def test_only_whole_and_certain_dates_are_found_in_a_sentence(text, days):
    assert dates_in(text) == days
