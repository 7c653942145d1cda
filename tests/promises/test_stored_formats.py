"""What a release stored opens whole, and its work carries on."""

import json
from pathlib import Path

import pytest

import taskmill
from support import snapshot
from support.script import call, cite, plan, results_in
from support.table import copying, reporting
from taskmill.retrieval.embedding import Embedder
from taskmill.store.records import FORMAT


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, redis, model, script, monkeypatch):
    recorded = json.loads(Path(__file__).with_name(f"format-{request.param}.json").read_text())
    snapshot.restore(redis, recorded["keys"])
    monkeypatch.setenv("TASKMILL_KEY_PREFIX", snapshot.PREFIX)
    script.task = script.chat = snapshot.agent
    return recorded["objectives"]


@pytest.fixture
def client(stored):
    return taskmill.Client()


def test_every_objective_reads_as_it_did(stored, client):
    for then in stored.values():
        assert snapshot.holds(client.status(then["id"]).model_dump(mode="json"), then)
        calls = [made for made in client.trace(then["id"]) if made.kind == "model"]
        assert len(calls) == then["usage"]["model_calls"] > 0
    assert [found.state for found in client.objectives()] == ["partial", "waiting", "done"]
    assert b"designed by Ida Holm" in client.file(stored["done"]["id"], "report.md")


def test_the_waiting_one_goes_on_from_its_journal(stored, client, model, start_worker):
    start_worker()
    result = client.result(client.approve(stored["waiting"]["id"]).id, wait=True)
    assert (result.state, result.answer) == ("done", "900 euros")
    assert result.citations[0].verified
    assert not model.calls("plan")


def test_the_partial_one_takes_more_budget(stored, client, start_worker):
    start_worker()
    result = client.result(client.resume(stored["partial"]["id"], max_iterations=2).id, wait=True)
    assert result.state == "done"
    assert [task.result for task in result.tasks] == ["Ida Holm", "900 euros"]


def test_the_conversation_goes_on(stored, client, model):
    assert client.ask(stored["done"]["id"], "Who designed it?").answer == "Ida Holm"
    assert stored["turn"]["objective"] in model.calls("chat")[-1].text


def test_the_index_serves_new_work_without_being_embedded_again(client, script, monkeypatch):
    def tolls(asked):
        if not results_in(asked):
            return call("SQL", query="SELECT sum(toll) AS total FROM tolls")
        return f"Ida Holm {cite(asked, 'designed')}. The tolls total 19 {cite(asked, 'total')}."

    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda e, said: embedded.extend(said) or embed(e, said))
    script.plan, script.task = plan(snapshot.WHO), tolls
    result = taskmill.run("Report on the bridge", index="bridges", client=client)
    assert [citation.verified for citation in result.citations] == [True, True]
    assert not [text for text in embedded if text.startswith("Orn Bridge\n")]


@pytest.mark.parametrize(("number", "first_fee"), [(2, 100), (3, 150)])
def test_a_sampled_table_and_a_schedule_carry_on(
    number, first_fee, redis, model, script, cli, monkeypatch
):
    recorded = json.loads(Path(__file__).with_name(f"format-{number}-table.json").read_text())
    snapshot.restore(redis, recorded["keys"])
    monkeypatch.setenv("TASKMILL_KEY_PREFIX", snapshot.PREFIX)
    script.row, script.task = copying, reporting
    client, sample = taskmill.Client(), recorded["objectives"]["sample"]
    assert snapshot.holds(client.status(sample["id"]).model_dump(mode="json"), sample)
    client.resume(sample["id"])
    client.run_schedule("fees")
    cli("worker", "--burst")
    (run,) = client.schedule("fees").runs
    for objective, fee in ((sample["id"], first_fee), (run.id, 100)):
        rows = client.result(objective).table.rows
        assert [row.cells["fee"].value for row in rows] == [fee, 200, 300]
    assert len(model.calls("row")) == 5


def test_deleting_it_all_leaves_no_data(client, redis):
    for found in client.objectives():
        client.delete(found.id)
    client.remove_index("bridges")
    assert sorted(redis.keys("taskmill:*")) == [b"taskmill:format", b"taskmill:totals"]
