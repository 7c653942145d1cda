"""A large upload is read in steps of its own, which hold up nothing else."""

import threading
from collections import Counter
from pathlib import Path

import pytest

from support.processes import eventually
from support.script import cite, plan
from taskmill.documents import gathered
from taskmill.retrieval.document_vectors import DocumentVectors
from taskmill.retrieval.parsed_documents import ParsedDocuments
from taskmill.steps import toolbox

REMOTE = {"embedding_model": "openai:letters"}


@pytest.fixture
def large(monkeypatch, script):
    """Six batches of two files."""
    script.plan = plan("Which lot is in stock?")
    script.task = lambda asked: f"It is in stock {cite(asked, 'stock')}."
    monkeypatch.setattr(gathered, "_BATCH_WORK", 20_000)
    monkeypatch.setattr(gathered, "_LITTLE_WORK", 50_000)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    Path("large").mkdir()
    for number in range(12):
        Path("large", f"{number}.md").write_text(f"Lot {number} is in stock.")
    return "large"


class Reading:
    """Lets `free` batches through, and holds the others until it is opened."""

    def __init__(self, monkeypatch, free=0):
        self.batches, self.opened, prepare = [], threading.Event(), ParsedDocuments.parse

        def held(readings, digests, report):
            if len(digests) == 2:
                self.batches.append(tuple(digests))
                if len(self.batches) > free:
                    self.opened.wait(60)
            prepare(readings, digests, report)

        monkeypatch.setattr(ParsedDocuments, "parse", held)


def test_workers_share_the_batches_and_read_each_once(client, start_worker, large, monkeypatch):
    reading = Reading(monkeypatch)
    start_worker(2, **REMOTE), start_worker(2, **REMOTE)
    ids = [client.submit("Take stock", docs=large) for _ in range(2)]
    eventually(lambda: len(reading.batches) == 2)  # one on each worker, which keeps a slot free
    reading.opened.set()
    assert [client.result(i, wait=True).stop_reason for i in ids] == ["met", "met"]
    assert list(Counter(reading.batches).values()) == [1] * 6


def test_objectives_that_wait_for_one_upload_leave_the_slots_to_others(
    client, start_worker, large, monkeypatch
):
    reading = Reading(monkeypatch)
    start_worker(3, **REMOTE)
    waiting = [client.submit("Take stock", docs=large) for _ in range(8)]
    eventually(lambda: len(reading.batches) == 2)
    others = [client.submit("Take stock", docs=f"large/{number}.md") for number in (10, 11)]
    assert all(client.result(i, wait=True).state == "done" for i in others)
    assert not any(client.status(i).state.finished for i in waiting)
    reading.opened.set()
    assert all(client.result(i, wait=True).state == "done" for i in waiting)


def test_the_plan_needs_no_file_read_and_a_search_of_some_says_so(
    client, start_worker, model, large, monkeypatch
):
    reading = Reading(monkeypatch, free=2)
    monkeypatch.setattr(toolbox, "_TASKS_WAIT_S", 5)
    monkeypatch.setattr(toolbox, "_WAIT_FOR_VECTORS_S", 0)
    start_worker(2, **REMOTE)
    objective_id = client.submit("Take stock", docs=large)
    (asked,) = eventually(lambda: model.calls("task"))
    assert "It covered 4 of 12 files" in asked.text and "large/9.md" in model.calls("plan")[0].text
    eventually(lambda: client.status(objective_id).usage.iterations)
    assert not model.calls("review")  # which waits for all of them
    reading.opened.set()
    report = client.result(objective_id, wait=True).report
    assert all("only a part of the files" in t for t in (report, model.calls("review")[0].text))


def test_keywords_serve_before_vectors_and_reading_is_off_the_clock(
    client, start_worker, model, large, monkeypatch
):
    released = threading.Event()
    monkeypatch.setattr(DocumentVectors, "embed", lambda *_: released.wait(60))
    monkeypatch.setattr(toolbox, "_WAIT_FOR_VECTORS_S", 8)
    start_worker(3, **REMOTE)
    result = client.result(client.submit("Take stock", docs=large, max_time=7), wait=True)
    released.set()
    assert result.state == "done" and "only a part" not in result.report
    assert "only by their exact words" in model.calls("task")[0].text


def test_progress_has_a_count_and_an_estimate(client, start_worker, large, monkeypatch):
    reading = Reading(monkeypatch, free=2)
    start_worker(2, **REMOTE)
    objective_id = client.submit("Take stock", docs=large)
    eventually(
        lambda: "files: 4 of 12 done, about " in (client.status(objective_id).activity or "")
    )
    reading.opened.set()
    assert client.result(objective_id, wait=True).state == "done"


def test_a_pause_keeps_what_was_read(client, start_worker, model, large, monkeypatch):
    reading = Reading(monkeypatch, free=2)
    start_worker(2, **REMOTE)
    objective_id = client.submit("Take stock", docs=large)
    eventually(lambda: len(reading.batches) == 3)
    client.pause(objective_id)
    reading.opened.set()
    assert client.result(client.resume(objective_id).id, wait=True).state == "done"
    assert sorted(t for t in model.embedded if t.startswith("\nLot")) == sorted(
        f"\nLot {number} is in stock." for number in range(12)
    )
