"""Research, then converse."""

import pytest

import taskmill
from support.script import answer, call, cite, plan, results_in
from support.server import Fail


@pytest.fixture
def researched(run, script, docs):
    script.plan = plan("How long is the Vell Tunnel?")
    script.task = lambda asked: f"4 km {cite(asked, '4 km')}"
    return run("Tell me about the Vell Tunnel", docs=docs).id


def tools_used(client, turn):
    return [call.name for call in client.trace(turn["id"]) if call.kind == "tool"]


def test_a_conversation_is_cited_remembered_and_kept(cli, client, script, model, researched):
    hello = cli.json("ask", researched, "hello")
    assert (hello["report"], hello["citations"], tools_used(client, hello)) == ("Hello!", [], [])

    script.chat = (
        call("Search", query="Orn Bridge designer"),
        lambda asked: f"Ida Holm designed it {cite(asked, 'designed')}.",
        lambda asked: f"As I said, Ida Holm {cite(asked, 'designed')}. It took 77 years.",
    )
    first = cli("ask", researched, stdin="Who designed the Orn Bridge?\n\n")
    assert '1. bridge.md (Orn Bridge): "The Orn Bridge was designed' in first.stdout

    again = cli.json("ask", researched, "who was that?", "--persona", "a wary accountant")
    assert again["report"].startswith("As I said, Ida Holm [1]. It took 77 years [unverified].")
    assert (again["citations"][0]["verified"], tools_used(client, again)) == (True, [])
    prompt = model.calls("chat")[-1].text
    assert "User: Who designed the Orn Bridge?\nYou: Ida Holm designed it" in prompt
    assert "Result: 4 km" in prompt
    assert ["a wary accountant" in asked.text for asked in model.calls("chat")] == [False] * 3 + [
        True
    ]
    assert len(client.conversation(researched)) == 3
    assert [found.id for found in client.objectives()] == [researched]


@pytest.mark.parametrize("first", [(), ("I could not find this.",)], ids=["at once", "when asked"])
def test_what_is_not_in_the_material_is_said_to_be_missing(client, script, researched, first):
    script.chat = (*first, answer("I could not find this.", found=False))
    turn = client.ask(researched, "Who dug it?")
    assert (turn.stop_reason, turn.report) == ("no_evidence", "I could not find this.")


def test_what_a_tool_returned_can_be_searched_later_though_it_was_not_cited(run, client, script):
    def catalogue(item: str) -> str:
        """Look an item up."""
        return "The kettle is blue. It costs 30 EUR."

    script.task = (call("catalogue", item="kettle"), "The kettle is blue [1].")
    objective = run(tools=[catalogue]).id
    script.chat = lambda asked: (
        f"30 EUR {cite(asked, '30 EUR')}" if results_in(asked) else call("Search", query="kettle")
    )
    turn = client.ask(objective, "and its price?", tools=[catalogue])
    assert [(c.source, c.quote) for c in turn.citations] == [("tool:catalogue", "It costs 30 EUR.")]


def test_deleting_an_objective_deletes_its_conversation(client, redis, researched):
    turn = client.ask(researched, "hello")
    client.delete(researched)
    assert redis.keys(f"*{turn.id}*") + redis.keys("*:document:*") == []


def test_there_must_be_something_to_ask_about(client):
    with pytest.raises(taskmill.UsageError, match="gathered nothing yet"):
        client.ask(client.submit("Go"), "Well?")


def test_a_refused_turn_fails_with_the_models_reason(client, script, researched):
    script.chat = Fail(400, "That topic is not allowed.")
    turn = client.ask(researched, "And its toll?")
    assert turn.state == "failed"
    assert "not allowed" in turn.reason and "bug" not in turn.reason
