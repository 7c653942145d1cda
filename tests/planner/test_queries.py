import pytest

from taskmill_planner.small_model.queries import without_unasked

RANKED = "SELECT ferry, sum(n) FROM trips{} GROUP BY ferry ORDER BY 2"
COUNTED = "SELECT count(*) FROM trips WHERE id IN (SELECT id FROM crews WHERE port = 'Hull'){}"


@pytest.mark.parametrize(
    ("query", "condition", "question", "stays"),
    [
        (RANKED, " WHERE ferry = 'Gull'", "Which ferry is the least used?", False),
        (RANKED, " WHERE ferry = 'Gull'", "How well used is the Gull?", True),
        (RANKED, " WHERE sex = 'F'", "Which ferry do women use?", True),
        (COUNTED, " AND day > DATEADD(YEAR, -1, GETDATE())", "How many sailed from Hull?", False),
        (COUNTED, " AND day > current_date - 7", "How many left Hull last week?", True),
    ],
)
def test_only_a_condition_that_nobody_asked_for_is_dropped(query, condition, question, stays):
    assert without_unasked(query.format(condition), question) == query.format(condition * stays)
