"""The speed benchmarks still run, at a size that says nothing about speed."""

import pytest

from stopwatch import contracts, fleet, found_rows, retrieval, rows
from stopwatch.figure import Figure
from stopwatch.stage import Stage
from support import files


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


def test_a_miss_is_marked():
    assert Figure("Speed", 0.5, "1 of 2", least=1).row().count("0.50 (missed) | at least 1") == 1
    assert Figure("Speed", 1, least=1).met


def test_a_worker_leaves_no_rq_keys_behind(stage):
    _, keys = fleet.endurance(stage, objectives=25)
    assert (keys.value, stage.steps() >= 100) == (0, True)


def test_only_a_changed_file_is_embedded_again(stage):
    _, embedded = retrieval.ingest(stage, few=2)
    assert embedded.value == 1


def test_no_row_is_lost_or_committed_twice_when_workers_are_killed(stage):
    (wrong,) = rows.kills(stage, rows=60, count=2, latency_s=0.3)
    assert wrong.value == 0


def test_the_measures_of_real_size_give_their_figures(stage, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.pdf").write_bytes(files.pdf("This lease runs for a year."))
    (tmp_path / "columns.jsonl").write_text('{"name": "law", "question": "Which law?"}')
    figures = [*contracts.table(stage, tmp_path, count=4), *rows.largest(stage, few=2, many=4)]
    assert [figure.value > 0 for figure in figures] == [True] * 7


def test_a_wait_for_an_objective_that_has_stopped_ends_with_its_state(stage):
    objective_id = stage.submit(0)
    stage.client.cancel(objective_id)
    with pytest.raises(RuntimeError, match="stopped early: it is cancelled"):
        stage.until(objective_id, lambda now: now.table)


def test_no_found_row_is_lost_or_doubled_when_workers_are_killed(stage):
    (wrong,) = found_rows.kills(stage, mills=100, count=2, latency_s=0.2)
    assert wrong.value == 0
