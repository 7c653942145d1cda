"""What gateways, proxies and thinking models do to a call."""

import gzip
import json
import threading
import time

import pytest
from langchain_openai import ChatOpenAI

import taskmill
from support.processes import eventually, free_port
from support.script import call, plan
from support.server import Fail, LoopbackServer, QuietHandler, Raw, Say, completion
from support.table import copying
from taskmill.internet import clients
from taskmill.models import catalog
from taskmill.models.endpoints import endpoint_for
from taskmill.models.providers import common
from taskmill_config.loading import load_settings

BLIPS = [b"<html>Bad gateway</html>", b'{"error": {"message": "Upstream is down", "code": 502}}']


@pytest.mark.parametrize(
    "body",
    [
        *BLIPS,
        b'{"error": "overloaded"}',
        b'{"message": "Service Unavailable"}',
        b"upstream connect error",
        b"\xef\xbb\xbf<html>",
        b'{"choices": [{"error": {"code": 502}, "finish_reason": "error"}]}',
    ],
)
def test_an_error_that_comes_as_200_is_waited_out(run, script, body):
    script.plan = (Raw(body),) * 4
    assert run().state == "done"


def test_also_for_a_model_that_was_given_in_python(run, script, model):
    script.plan = (Raw(BLIPS[1]),) * 4
    assert run(llm=ChatOpenAI(model="m", base_url=f"{model.url}/v1", api_key="k")).state == "done"


def test_such_an_error_keeps_its_meaning(run, script):
    script.plan = Raw(b'{"error": {"message": "Insufficient credits", "code": 402}}')
    assert "Add credit" in run().reason


@pytest.mark.parametrize(
    "words", ["The content_filter service is down", "model x not found upstream"]
)
def test_an_outage_is_one_whatever_its_words(run, script, words):
    script.plan = (Fail(503, words),)
    assert run().state == "done"


def test_an_effort_that_is_refused_costs_no_other_objective_its_own(script, model, start_worker):
    refusal = Fail(400, "Unsupported value: 'reasoning_effort' does not support 'max'.")
    script.before = lambda asked: refusal if asked.body.get("reasoning_effort") == "max" else None
    start_worker()
    for effort in ("max", "low"):
        client = taskmill.Client(reasoning_effort=effort)
        assert client.result(client.submit("Go", web=False), wait=True).state == "done"
    assert model.asked[-1].body["reasoning_effort"] == "low"


def test_a_hosted_model_without_a_price_says_that_it_has_no_cap(client, caplog):
    client.submit("Go", model="anthropic:not-yet-listed")
    assert "there is no dollar cap" in caplog.text


def test_a_packed_reply_is_read_and_counts_at_its_full_size(server, monkeypatch):
    monkeypatch.setattr(clients, "LARGEST_REPLY_BYTES", 100_000)
    for name, size in {"small": 10, "large": 200_000}.items():
        body = json.dumps({"data": [{"id": name, "padding": " " * size}]}).encode()
        server.routes[f"/{name}/models"] = (200, gzip.compress(body), {"Content-Encoding": "gzip"})
    assert catalog.choose(load_settings(openai_base_url=f"{server.url}/small")).name == "small"
    with pytest.raises(taskmill.UsageError, match="lists no model"):
        catalog.choose(load_settings(openai_base_url=f"{server.url}/large"))


def test_no_route_for_tools_is_no_unknown_model(run, script, model):
    no_route = Fail(404, "No endpoints found that support tool use.")
    script.before = lambda asked: no_route if "tools" in asked.body else None
    assert run().state == "done"


def test_moderation_is_a_refusal_and_no_bad_key(run, script):
    script.plan = Fail(403, 'This model requires moderation. Your input was flagged for "x".')
    result = run()
    assert (result.stop_reason, "flagged" in result.reason) == ("refused", True)
    script.plan = ()
    assert taskmill.run(resume=result.id).state == "done"


def test_a_refusal_stops_the_other_tasks_but_only_its_own_row(run, script, model, docs):
    refusal = Fail(400, "The prompt was filtered.", "content_filter")
    script.plan, script.task = plan("Alpha", "Bravo", "Charlie"), refusal
    assert (run(max_parallel=1).state, len(model.calls("task"))) == ("failed", 1)
    script.row = lambda asked: refusal if "oboe" in asked.text else copying(asked)
    table = run(docs=docs, column="toll=What toll?").table
    assert [row.state for row in table.rows] == ["done", "failed", "done"]
    assert "refused" in table.rows[1].reason


def test_output_that_llama_cpp_cannot_parse_is_no_outage(run, script, model):
    script.task = Fail(500, "Failed to parse input at pos 12: <tool_call>")
    assert [task.state for task in run().tasks] == ["failed"]


def test_calls_that_cannot_go_back_cost_only_that_task_its_native_tools(run, script, model):
    lost = Fail(400, "Function call is missing a thought_signature in functionCall parts.")
    script.plan, script.task = plan("Alpha", "Bravo"), (call("Python", code="1"), lost)
    assert run(max_parallel=1).state == "done"
    assert ["tools" in asked.body for asked in model.calls("task")] == [True, True, False, True]


def test_a_schema_that_is_refused_costs_no_other_task_its_native_tools(run, script, model):
    script.plan = plan("Alpha", "Bravo")
    script.task = (Fail(400, "tools.3.custom.input_schema: JSON schema is invalid"),)
    assert run(max_parallel=1).state == "done"
    assert ["tools" in asked.body for asked in model.calls("task")] == [True, False, True]


def test_room_to_think_is_remembered(run, script, model):
    script.plan = plan("Alpha", "Bravo")
    script.task = (Say("<think>" + "Hmm. " * 2000, cut_off=True),)
    run(max_parallel=1, settings={"context_tokens": 100_000})
    first, _, other_task = (asked.cap for asked in model.calls("task"))
    assert other_task > first + 2000


def test_thinking_that_ignores_the_cap_stays_within_the_budget(run, script, model):
    def thinking(asked):
        made = completion(Say("Done."), asked.tokens, 2)
        made["usage"]["total_tokens"] += 7000
        return Raw(json.dumps(made).encode())

    script.plan, script.task = plan(*"ABCDE"), thinking
    result = run(max_tokens=30_000, max_parallel=1)
    assert result.stop_reason == "max_tokens"
    assert 7000 < result.usage.input_tokens + result.usage.output_tokens <= 30_000


def test_azure_gets_its_version_and_its_key(run, model, monkeypatch):
    monkeypatch.setenv(
        "OPENAI_BASE_URL", f"{model.url}/openai/deployments/d?api-version=2025-04-01"
    )
    assert run(model="gpt-4o", settings={"openai_api_key": "azure-key"}).state == "done"
    asked = model.asked[0]
    assert asked.path == "/openai/deployments/d/chat/completions?api-version=2025-04-01"
    assert asked.headers["api-key"] == "azure-key"


@pytest.mark.parametrize("scheme", ["socks5", "socks", "http"])
def test_a_server_on_this_machine_is_not_reached_through_a_proxy(run, monkeypatch, scheme):
    for name in ("NO_PROXY", "no_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{free_port()}")
    assert run().state == "done"


def test_a_proxy_is_taken_if_it_can_be_used_and_else_named(monkeypatch):
    settings = load_settings(openai_api_key="sk-test")
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
    assert endpoint_for("gpt-4o", settings).limits().window_tokens == 128_000
    monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{free_port()}")
    with pytest.raises(taskmill.SetupError, match="ALL_PROXY starts with socks4"):
        endpoint_for("gpt-4o", settings)


@pytest.fixture
def endless(monkeypatch):
    """Starts a server that never ends its reply, and counts the sockets that its clients close."""
    servers, ended = [], threading.Event()

    def start(chunk, pause_s):
        class Handler(QuietHandler):
            def do_POST(self):
                self.read_body()
                self.send(200, b"", {"Content-Length": str(10**12)})
                try:
                    while not ended.is_set():
                        self.wfile.write(chunk)
                        time.sleep(pause_s)
                except OSError:
                    self.server.closed += 1

            do_GET = do_POST

        servers.append(server := LoopbackServer(Handler))
        server.closed = 0
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        return server

    yield start
    ended.set()
    servers[0].close()


def test_a_reply_that_never_ends_is_cut_off_at_its_size(redis, endless, monkeypatch):
    monkeypatch.setattr(clients, "LARGEST_REPLY_BYTES", 100_000)
    server = endless(b" " * 65_536, 0)
    result = taskmill.run("Go", model="m", web=False)
    assert (result.state, "too large" in result.reason) == ("failed", True)
    eventually(lambda: server.closed >= 3)


def test_a_reply_that_trickles_is_cut_off_at_its_deadline(endless, monkeypatch):
    monkeypatch.setattr(common, "_ASKING_S", 0.3)
    server = endless(b" ", 0.02)
    with pytest.raises(taskmill.ServiceError, match="in time"):
        catalog.choose(load_settings())
    eventually(lambda: server.closed == 1)
