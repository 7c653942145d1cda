"""Choosing a model, and what becomes of each thing that an endpoint may do."""

import json
import threading

import pytest
from langchain_core.language_models import SimpleChatModel
from langchain_openai import ChatOpenAI

import taskmill
from support.processes import eventually
from support.script import call, chain_of, is_from, plan
from support.server import Fail, LoopbackServer, QuietHandler, Raw, Say
from taskmill.models import catalog
from taskmill.models.endpoints import endpoint_for
from taskmill_config.loading import load_settings
from taskmill_planner.prompts import prompt


def test_the_default_model_follows_the_settings():
    assert catalog.choose(load_settings()).name == "local"
    with_key = load_settings(openai_api_key="sk-test")
    chosen = catalog.choose(with_key)
    assert chosen.name == catalog.DEFAULT_OPENAI_MODEL
    assert 0 < chosen.price.cache_read < chosen.price.input < chosen.price.output
    assert endpoint_for(chosen.name, with_key).limits().window_tokens >= 128_000


def test_a_compatible_server_says_what_it_has(model):
    model.models = [{"id": "text-embedding"}, {"id": "big", "max_model_len": 32_768}]
    settings = load_settings()
    assert (catalog.choose(settings).name, catalog.choose(settings).price) == ("big", None)
    assert endpoint_for("big", settings).limits().window_tokens == 32_768


def test_cost_follows_the_price(run):
    usage = run(settings={"input_price": 2, "output_price": 10}).usage
    assert usage.cost_usd == pytest.approx(
        (usage.input_tokens * 2 + usage.output_tokens * 10) / 1e6
    )


def test_any_langchain_chat_model_will_do(run):
    class Plain(SimpleChatModel):
        _llm_type = "plain"

        def _call(self, messages, stop=None, run_manager=None, **options):
            if is_from(messages[0], prompt("creation")):
                return json.dumps(plan())
            return "Final Answer: 42" if stop else "I only speak ReAct."

    result = run("What is 6 times 7?", llm=Plain())
    assert (result.answer, result.model, result.usage.estimated) == ("42", "Plain", True)


def test_an_objective_given_an_llm_resumes_only_with_it(run, client, model, script):
    llm = ChatOpenAI(model="mine", base_url=f"{model.url}/v1", api_key="k", max_retries=0)
    script.task = (Fail(401),)
    paused = run(llm=llm)
    for attempt in (lambda: client.resume(paused.id), lambda: taskmill.run(resume=paused.id)):
        with pytest.raises(taskmill.UsageError, match=r"taskmill\.run\(resume="):
            attempt()
    assert taskmill.run(resume=paused.id, llm=llm).state == "done"


def test_a_worker_that_lacks_the_model_pauses_and_never_substitutes(
    client, start_worker, model, monkeypatch
):
    objective = client.submit("Do the work", model="gpt-4o")
    monkeypatch.delenv("OPENAI_BASE_URL")
    start_worker()
    result = client.result(objective, wait=True)
    assert (result.state, model.asked) == ("paused", [])
    assert "OPENAI_API_KEY" in result.reason


@pytest.mark.parametrize("parameter", ["stop", "temperature", "max_tokens", "response_format"])
def test_a_refused_parameter_is_adapted_to_once(run, script, model, parameter):
    hint = " Use 'max_completion_tokens' instead." * (parameter == "max_tokens")
    refusal = Fail(400, f"Unsupported parameter: '{parameter}'.{hint}")
    script.before = lambda asked: refusal if parameter in asked.body else None
    script.plan = plan("Alpha", "Bravo")
    assert run(max_parallel=1, settings={"agent_protocol": "react"}).state == "done"
    assert sum(parameter in asked.body for asked in model.asked) == 1
    assert all(asked.cap for asked in model.asked)


def test_a_reply_without_usage_is_estimated_and_marked(run, script, client):
    script.task = Say("Done.", usage=False)
    result = run()
    assert result.usage.estimated
    assert [(c.estimated, c.input_tokens > 50) for c in client.trace(result.id)] == [
        (False, True),
        (True, True),
    ]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_an_empty_reply_is_retried_with_more_room_if_reasoning_used_it(run, script, model, api):
    script.task = (Say(""), Say("<think>Hmm, let me", cut_off=True), "Done.")
    assert run(settings={"openai_api": api, "context_tokens": 50_000}).answer == "Done."
    first, second, third = (asked.cap for asked in model.calls("task"))
    assert first == second < third


def test_passing_faults_are_retried_and_shown_in_the_trace(run, script, model, client):
    release = threading.Event()
    script.plan = (Fail(429, "slow down", headers={"Retry-After": "1"}), Fail(503, "overloaded"))
    script.task = (Raw(None), lambda _: release.wait(30) and "Too late.", "Done.")
    result = run(settings={"call_timeout": 2})
    release.set()
    assert result.answer == "Done."
    errors = [call.error for call in client.trace(result.id) if call.error]
    for error, said in zip(
        errors, ["slow down", "overloaded", "dropped", "within 2 s"], strict=True
    ):
        assert said in error
    assert model.asked[1].at - model.asked[0].at >= 1
    eventually(lambda: len(model.billed) == 4)
    assert result.usage.input_tokens + result.usage.output_tokens >= model.tokens


@pytest.mark.parametrize(
    "failure",
    [
        Fail(429, "Request too large for gpt on tokens per min (TPM): Limit 30000"),
        Fail(500, "error parsing tool call: invalid character"),
        Fail(400, "Failed to call a function, see the tools", "tool_use_failed"),
    ],
)
def test_a_fault_of_the_request_is_not_waited_out_or_held_against_tools(
    run, script, model, failure
):
    script.task = failure
    assert [task.state for task in run().tasks] == ["failed"]
    assert all("tools" in asked.body for asked in model.calls("task"))


def test_a_server_that_drops_everything_does_not_eat_the_budget(
    client, script, model, start_worker
):
    objective = client.submit("Do the work", model="scripted")
    model.models, script.before = None, lambda _: Raw(None)
    start_worker()
    eventually(lambda: len(client.trace(objective)) >= 4)
    assert len(model.asked) == 2
    model.models, script.before = [], lambda _: None
    assert client.result(objective, wait=True).state == "done"


def test_run_pauses_after_a_bounded_wait(run, script):
    script.task = Fail(503, "down for repairs")
    result = run(settings={"outage_wait": 1})
    assert (result.state, result.stop_reason) == ("paused", None)
    assert "down for repairs" in result.reason


def test_background_work_frees_its_slot_in_an_outage_and_resumes(client, script, start_worker):
    script.plan = (Fail(503, "slow down", headers={"Retry-After": "3"}),)
    delayed, other = client.submit("First"), client.submit("Second")
    start_worker(slots=1, outage_wait=0.1)
    assert client.result(other, wait=True).state == "done"
    waiting = client.status(delayed)
    assert waiting.state == "done" or "slow down" in waiting.activity
    assert client.result(delayed, wait=True).state == "done"
    assert client.trace(other)[0].started_at < client.trace(delayed)[1].started_at


@pytest.mark.parametrize(
    ("failure", "mend"),
    [
        (Fail(429, "No funds", "insufficient_quota"), "Add credit"),
        (Fail(429, "Stop", "project_spend_limit_exceeded"), "Add credit"),
        (Fail(401, "Bad key"), "OPENAI_API_KEY"),
        (Fail(404, "The model `x` does not exist", "model_not_found"), "model's name"),
    ],
)
def test_a_fault_that_needs_the_user_pauses_at_once(run, script, model, failure, mend):
    script.task = (failure,)
    paused = run()
    assert (paused.state, len(model.calls("task"))) == ("paused", 1)
    assert mend in paused.reason
    assert taskmill.run(resume=paused.id).state == "done"
    assert [chain_of(asked) for asked, *_ in model.billed] == ["plan", "task"]


def test_langsmith_sees_the_named_chains(redis, model, script, cli, monkeypatch, docs):
    received = []

    class Collector(QuietHandler):
        def do_GET(self):
            self.send(200, {})

        def do_POST(self):
            received.append(self.read_body())
            self.send(202, {})

        do_PATCH = do_POST

    collector = LoopbackServer(Collector)
    monkeypatch.setenv("LANGSMITH_ENDPOINT", collector.url)
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_API_KEY", "stand-in")
    monkeypatch.setenv("LANGSMITH_DISABLE_RUN_COMPRESSION", "true")
    script.plan, script.task = plan("Alpha", "Bravo"), (call("Search", query="oboe"),)
    cli("run", "Do the work", "--docs", docs, "--max-parallel", 1, status=3)
    collector.close()
    sent = b"".join(received).decode()
    for name in ["task_creation", "task_prioritization", "task_execution", "finishing", "Search"]:
        assert f'"name":"{name}"' in sent
    assert '"name":"ChatOpenAI"' in sent
