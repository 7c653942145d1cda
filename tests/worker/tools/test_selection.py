"""Tools are offered by what an objective has, whatever its words."""

import pytest

from support.script import plan
from support.using import offered

ALWAYS = {"Python", "WriteFile", "TODO", "FinalAnswer"}
FOR_DOCUMENTS = {"Search", "Find", "ListFiles", "ReadFile"}
FOR_TABLES = {"Profile", "SQL", "Chart", "ExportCSV"}


@pytest.mark.parametrize("objective", ["Add up the rents", "Schrijf een memo", "家賃を合計して"])
def test_the_wording_makes_no_difference(run, script, model, docs, objective):
    script.plan = plan(objective)
    run(objective, docs=docs)
    assert offered(model.calls("task")[0]) == ALWAYS | FOR_DOCUMENTS


def test_what_it_has_does(run, model, shop):
    found = []
    for options in ({}, {"web": True}, {"docs": shop}):
        run(**options)
        found.append(offered(model.calls("task")[-1]) - ALWAYS)
    assert found == [
        set(),
        {"Search", "Fetch"},
        FOR_DOCUMENTS | FOR_TABLES,
    ]
