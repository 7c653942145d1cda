"""Every provider does the same work, and each of its faults has the same outcome."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Literal

import pytest
from langchain_core.tools import StructuredTool, tool

import taskmill
from support import pictures, providers
from support.bank import pay, payments
from support.providers import KEY, WINDOW, WORDS
from support.script import answer, call, chain_of, cite, results_in
from support.server import Say
from support.stand_ins import Ended, Fault, StandIn
from support.table import copying
from taskmill.models.endpoints import endpoint_for
from taskmill_config.loading import load_settings


def searching(asked):
    if not results_in(asked):
        return call("Search", query="Vell Tunnel toll")
    return answer(f"The toll is 7 EUR {cite(asked, '7 EUR')}.")


def those(*, having=None, named=()):
    fitting = [
        provider
        for provider in providers.PROVIDERS
        if (not having or having in provider.errors)
        and (not named or type(provider).__name__ in named)
    ]
    ids = [type(provider).__name__ for provider in fitting]
    return pytest.mark.parametrize("provider", fitting, ids=ids)


every, hosted = those(), those(having="bad key")
with_a_class = those(named=("OpenAI", "Anthropic", "Google", "Ollama"))


@pytest.fixture
def stand_in(provider, script, redis, monkeypatch):
    server = StandIn(provider, script)
    for name, value in server.variables.items():
        monkeypatch.setenv(name, value)
    server.calls = lambda chain: [asked for asked in server.asked if chain_of(asked) == chain]
    yield server
    server.close()
    assert not server.errors


def work(**options):
    return taskmill.run("What is the toll?", web=False, **options)


def tokens_of(result):
    return result.usage.input_tokens + result.usage.output_tokens


@every
def test_a_tool_loop_with_structured_replies_and_exact_usage(provider, stand_in, script, docs):
    script.task = searching
    result = work(docs=docs)
    assert (result.state, result.citations[0].quote) == ("done", "Its toll is 7 EUR.")
    assert "aloud" not in result.report
    assert [bool(asked.body.get("tools")) for asked in stand_in.calls("task")] == [True, True]
    assert "criteria" in provider.schema(stand_in.calls("plan")[0].body)["properties"]
    assert (tokens_of(result), result.usage.estimated) == (stand_in.tokens, False)
    assert endpoint_for(provider.model, load_settings()).limits().window_tokens == WINDOW


@hosted
def test_it_has_a_price_a_dollar_cap_and_a_cache(provider, stand_in):
    result = work()
    assert result.budget.max_cost == 1 and 0 < result.usage.cost_usd < 0.1
    assert taskmill.Client().trace(result.id)[1].cached_tokens == providers.CACHED_TOKENS


@every
def test_rows_open_alike_and_anthropic_is_told_to_cache_the_reference(provider, stand_in, script):
    script.row = copying
    for name, text in {"a": "The law is Scots.", "b": "The law is Manx.", "policy": "Go."}.items():
        Path(f"{name}.md").write_text(text)
    result = work(docs=["a.md", "b.md"], reference="policy.md", column="law=Which law?")
    assert [row.cells["law"].value for row in result.table.rows] == ["Scots", "Manx"]
    rows = stand_in.calls("row")
    assert len({asked.text.partition("Go.")[0] for asked in rows}) == 1
    if isinstance(provider, providers.Anthropic):
        first, second = (asked.body["messages"][0]["content"][0] for asked in rows)
        assert first == second and "Go." in first["text"] and "cache_control" in first
    else:
        assert "cache_control" not in str(rows[0].body)


@every
def test_a_page_is_shown_after_a_tool_call_and_to_the_judge(
    provider, stand_in, script, without_ocr
):
    def agent(asked):
        said = "".join(f"The toll is {toll} [{n}]." for n, toll in pictures.seen(asked).items())
        return answer(said) if said else call("ReadFile", name="sign.png")

    script.task, script.judge = agent, pictures.judging_by_sight
    Path("sign.png").write_bytes(pictures.photo(120))
    result = work(docs="sign.png")
    assert (result.answer, result.claims[0].verdict) == ("The toll is 120.", "supported")
    assert (tokens_of(result), result.usage.estimated) == (stand_in.tokens, False)


@every
def test_the_reasoning_effort_is_sent(provider, stand_in):
    assert work(client=taskmill.Client(reasoning_effort="low")).state == "done"
    assert {provider.effort(asked.body) for asked in stand_in.asked} == {"low"}


@hosted
def test_a_refusal_ends_the_work_at_once_in_its_own_words(provider, stand_in, script):
    script.task = Fault("refusal")
    result = work()
    assert (result.state, result.stop_reason) == ("failed", "refused")
    assert WORDS in result.reason
    assert (len(stand_in.asked), tokens_of(result)) == (2, stand_in.tokens)


@hosted
def test_a_bad_key_pauses_and_is_named(provider, stand_in, monkeypatch):
    monkeypatch.setenv(provider.key_variable, "another-key")
    result = work()
    assert (result.state, len(stand_in.asked), tokens_of(result)) == ("paused", 1, 0)
    assert f"Set a valid {provider.key_variable}" in result.reason


@hosted
def test_no_credit_pauses_until_it_is_resumed(provider, stand_in, script):
    script.task = (Fault("no credit"),)
    paused = work()
    assert (paused.state, "Add credit" in paused.reason) == ("paused", True)
    resumed = taskmill.run(resume=paused.id)
    assert (resumed.state, tokens_of(resumed)) == ("done", stand_in.tokens)


@those(having="no access")
def test_no_access_is_told_in_the_providers_words(provider, stand_in, script):
    script.plan = Fault("no access")
    result = work()
    assert (result.state, provider.errors["no access"][1] in result.reason) == ("paused", True)


@those(having="no quota")
def test_a_429_that_no_wait_ends_pauses_at_once(provider, stand_in, script):
    script.plan = (Fault("no quota"),)
    result = work()
    assert (result.state, provider.errors["no quota"][1] in result.reason) == ("paused", True)


@pytest.mark.parametrize(
    ("provider", "ending"),
    [
        (providers.Google(), "MALFORMED_FUNCTION_CALL"),
        (providers.Google(), "RECITATION"),
        (providers.Anthropic(), "schema_enforcement_failed"),
    ],
)
def test_a_spoiled_reply_is_paid_for_and_asked_for_again(provider, ending, stand_in, script):
    script.task = (*[Ended(ending, answer("Wrong."))] * 2, answer("Right."))
    result = work()
    assert (result.answer, tokens_of(result)) == ("Right.", stand_in.tokens)
    assert sum(ending in (made.error or "") for made in taskmill.Client().trace(result.id)) == 2


@those(having="changed prefix")
def test_thinking_after_a_changed_prefix_is_dropped_and_native_calls_stay(
    provider, stand_in, script, monkeypatch
):
    monkeypatch.setattr(provider, "lacks_parts", lambda body: False)
    script.before = lambda asked: Fault("changed prefix") if "Hmm." in str(asked.body) else None
    script.task = (call("TODO", tasks=""), answer("Done."))
    assert work().answer == "Done."
    assert ["tools" in asked.body for asked in stand_in.calls("task")] == [True] * 3


@those(named=("Google",))
def test_gemini_gets_a_tool_with_an_enum_of_numbers(provider, stand_in, caplog):
    @tool
    def rate(stars: Literal[1, 2, 3]) -> str:
        """Give a rating."""

    assert work(tools=[rate]).state == "done"
    assert "One of [1, 2, 3]" in str(stand_in.calls("task")[0].body["tools"])
    assert "not supported" not in caplog.text


@those(named=("Google",))
def test_a_tool_that_cannot_be_sent_is_named_and_costs_nothing(provider, stand_in, caplog):
    schema = {"type": "object", "properties": {"size": {"type": "string", "enum": 5}}}
    odd = StructuredTool(name="odd", description="Odd.", args_schema=schema, func=str)
    result = work(tools=[odd])
    assert (result.state, tokens_of(result)) == ("done", stand_in.tokens)
    assert "no native calls: odd" in caplog.text


@every
def test_a_rate_limit_is_waited_out_for_free_and_each_try_is_traced(provider, stand_in, script):
    script.task = (Fault("rate limit"), Fault("rate limit"))
    result = work()
    assert (result.state, tokens_of(result)) == ("done", stand_in.tokens)
    assert sum(bool(made.error) for made in taskmill.Client().trace(result.id)) == 2


@every
def test_a_prompt_that_overflows_is_sent_again_with_less(provider, stand_in, script):
    script.task = (Fault("overflow"),)
    result = work()
    first, second = (provider.cap(asked.body) for asked in stand_in.calls("task"))
    assert (result.state, second < first) == ("done", True)


@every
def test_what_came_with_a_call_goes_back_after_a_crash_and_an_approval(
    provider, stand_in, script, cli, docs, root, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(root / "tests"), prepend=os.pathsep)
    monkeypatch.setenv("TASKMILL_TOOLS", "support.bank:pay")
    monkeypatch.setenv("TASKMILL_LEASE", "1")
    script.task = (call("TODO", tasks=""), call("pay", to="ann"), answer("Paid."))
    client = taskmill.Client()
    objective = client.submit("Pay Ann", web=False)
    Path("crash").touch()
    assert cli.start("worker").wait() == -9
    assert taskmill.run(resume=objective).state == "waiting"
    client.approve(objective)
    assert taskmill.run(resume=objective).state == "done"
    assert payments() == ["ann", "ann"]
    assert [len(results_in(asked)) for asked in stand_in.calls("task")] == [0, 1, 2]


@those(named=("Anthropic", "Google", "Ollama"))
def test_doctor_tries_it(provider, stand_in, cli):
    (check,) = [check for check in cli.json("doctor") if check["name"] == "model"]
    assert f"{provider.model} at {stand_in.url} answered" in check["detail"]


def langchain_model(provider, url):
    name = provider.model.split(":", 1)[-1]
    match provider:
        case providers.Anthropic():
            from langchain_anthropic import ChatAnthropic

            thinking = {"type": "enabled", "budget_tokens": 5000}
            return ChatAnthropic(model=name, base_url=url, api_key=KEY, thinking=thinking)
        case providers.Google():
            from langchain_google_genai import ChatGoogleGenerativeAI

            return ChatGoogleGenerativeAI(model=name, base_url=url, api_key=KEY)
        case providers.Ollama():
            from langchain_ollama import ChatOllama

            return ChatOllama(model=name, base_url=url)
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model=name, base_url=f"{url}/v1", api_key=KEY, use_responses_api=True)


@with_a_class
def test_given_as_llm_it_is_priced_and_makes_no_retry_of_its_own(provider, stand_in, script):
    script.task = (Fault("rate limit"), call("pay", to="ann"), Say("Paid."))
    result = work(llm=langchain_model(provider, stand_in.url), tools=[pay])
    assert (result.state, tokens_of(result)) == ("done", stand_in.tokens)
    assert result.budget.max_cost == (1 if provider.key_variable else None)
    assert sum(bool(made.error) for made in taskmill.Client().trace(result.id)) == 1


@with_a_class
def test_given_as_llm_a_stopped_server_pauses_it_for_free(provider, stand_in):
    stand_in.close()
    llm = langchain_model(provider, stand_in.url)
    result = work(llm=llm, client=taskmill.Client(outage_wait=0.5))
    assert (result.state, tokens_of(result)) == ("paused", 0)


def test_a_key_that_lies_around_is_suggested_and_never_used(redis, model, cli, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert "TASKMILL_MODEL=anthropic:NAME" in cli("doctor").stdout
    monkeypatch.delenv("OPENAI_BASE_URL")
    client = taskmill.Client()
    assert client.status(client.submit("Go")).model == "local"


@those(named=("Anthropic", "Google", "Ollama"))
def test_it_is_not_sent_another_providers_key(provider, stand_in):
    assert work(client=taskmill.Client(openai_api_key="sk-private")).state == "done"
    assert "sk-private" not in str([asked.headers for asked in stand_in.asked])


def test_a_missing_key_is_named(redis):
    with pytest.raises(taskmill.SetupError, match="GEMINI_API_KEY"):
        work(model="google:gemini-3-flash-preview")


def test_no_other_providers_client_is_imported(redis, model):
    program = "import sys, taskmill; taskmill.run('Go', web=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert {"openai", "anthropic", "google.genai", "ollama"} & set(loaded.split()) == {"openai"}
