"""The conformance cases that a real llama.cpp server can show, with a tiny model behind it."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

import taskmill
from support.processes import eventually
from taskmill.local import model_server, weights
from taskmill.models.endpoints import endpoint_for
from taskmill_config.loading import load_settings
from taskmill_planner.llm.replies import json_object
from taskmill_planner.llm.requests import BOOLEAN, STRING, PromptTooLong, Request, object_schema

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

TINY = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
HELLO = [HumanMessage("Is snow white?")]


@pytest.fixture
def served(monkeypatch):
    """The server, as one that a user has started and named in the settings."""
    settings = load_settings()
    server = model_server.ModelServer(weights.gguf_for(TINY, settings), settings)
    with server.slot(lambda: None) as address:
        monkeypatch.setenv("OPENAI_BASE_URL", address.url)
        monkeypatch.setenv("OPENAI_API_KEY", address.key)
        monkeypatch.setenv("TASKMILL_MODEL", "tiny")
        yield
    model_server.stop_all(settings)


def complete(request, **settings):
    with endpoint_for("tiny", load_settings(**settings)).open(lambda: None) as model:
        return model.upper_bound(request), *model.complete(request, 120)


def test_structured_replies_usage_a_tool_loop_a_bad_key_and_overflow(served):
    bound, reply, tokens = complete(Request("test", HELLO, object_schema(yes=BOOLEAN)))
    assert isinstance(json_object(reply.text, "yes")["yes"], bool)
    assert not tokens.estimated and 0 < tokens.input <= bound.input

    tool = {
        "type": "function",
        "function": {"name": "Search", "parameters": object_schema(q=STRING)},
    }
    made = AIMessage("", tool_calls=[{"name": "Search", "args": {"q": "snow"}, "id": "call00000"}])
    loop = [*HELLO, made, ToolMessage("Snow is white.", tool_call_id="call00000")]
    bound, _, later = complete(Request("test", loop, tools=[tool], max_output_tokens=16))
    assert later.input <= bound.input and 0 < later.output <= 16

    with pytest.raises(taskmill.SetupError, match="valid OPENAI_API_KEY"):
        complete(Request("test", HELLO), openai_api_key="another-key")
    with pytest.raises(PromptTooLong):
        complete(Request("test", [HumanMessage("snow " * 20_000)]))


def test_an_objective_outlives_its_worker(served, redis, cli, monkeypatch):
    monkeypatch.setenv("TASKMILL_PROMPTS", "compact")
    client = taskmill.Client()
    objective = client.submit("Write a haiku about rain", web=False, max_time="2m")
    worker = cli.start("worker")
    eventually(lambda: client.trace(objective), 300)
    worker.kill()
    first = client.trace(objective)[0]
    cli("worker", "--burst")
    assert client.status(objective).state in ("done", "partial")
    assert [made for made in client.trace(objective) if made.input == first.input] == [first]
