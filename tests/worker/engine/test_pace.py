"""All workers keep one pace, which they learn from the provider's replies."""

import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.rate_limited import RateLimited
from support.server import Fail
from support.table import copying, reporting
from taskmill.internet import rate_limits
from taskmill.store import pace
from taskmill.store.pace import RateLimits

PRICED = {"input_price": 1, "output_price": 1, "check_claims": "code"}


@pytest.fixture(autouse=True)
def _short_minutes(monkeypatch, script):
    monkeypatch.setattr(pace, "MINUTE_MS", 1500)
    monkeypatch.setenv("TASKMILL_CHECK_CLAIMS", "code")
    monkeypatch.setenv("TASKMILL_CONTEXT_TOKENS", "128000")
    script.row, script.task = copying, reporting


def table(*sizes):
    """Write a file of about each number of tokens, and return the options for their table."""
    Path("d").mkdir()
    for number, size in enumerate(sizes):
        filler = " ".join(f"Clause {n} binds both of the parties." for n in range(size // 12))
        Path(f"d/{number:02}.txt").write_text(f"{filler} The fee is {number}.")
    return {"docs": "d", "column": "fee:number=What fee?"}


def fees(result):
    return [row.cells["fee"].value for row in result.table.rows]


def test_two_workers_learn_the_limit_and_no_long_row_starves(client, start_worker, script, model):
    model.script = provider = RateLimited(script, 12_000, minute_s=1)
    objective = client.submit("Go", **table(*[300, 300, 7000] * 8), max_parallel=4)
    start_worker(), start_worker()
    assert fees(client.result(objective, wait=True)) == list(range(24))
    assert provider.refused <= 2
    order = [int(a.text.rpartition("fee is ")[2].strip(".")) for a in model.calls("row")]
    assert all(abs(number - at) <= 6 for at, number in enumerate(order))


def test_a_request_over_the_minutes_limit_is_split(run, script, model):
    model.script = provider = RateLimited(script, 6000, minute_s=1)
    result = run(**table(14_000))
    assert (fees(result), result.table.rows[0].cells["fee"].coverage) == ([0], "read")
    assert sum(tokens for _, tokens in provider.accepted) > 14_000


def test_the_setting_holds_where_the_provider_states_nothing(run, model):
    run(**table(*[2000] * 6), settings={"tokens_per_minute": 6000})
    times = [asked.at for asked in model.calls("row")]
    assert all(later - earlier > 1 for earlier, later in zip(times, times[2:], strict=False))


def test_a_spell_of_refusals_gets_about_one_request_a_slot(run, script, model):
    def busy(asked):
        return Fail(429) if asked.at < model.asked[0].at + 4 else None

    script.before = busy
    result = run(**table(*[10] * 16), max_parallel=16)
    assert fees(result) == list(range(16))
    assert sum(busy(asked) is not None for asked in model.asked) <= 16 + 5


def test_refusals_pause_a_run_only_when_nothing_gets_through(run, script):
    script.before = lambda _: Fail(429, "Over the day's limit")
    result = run(**table(10), settings={"outage_wait": 1})
    assert result.state == "paused" and "Over the day's limit" in result.reason


@pytest.mark.parametrize(
    ("options", "is_raised"),
    [({"settings": PRICED}, True), ({"settings": PRICED, "max_parallel": 4}, False), ({}, False)],
)
def test_parallelism_rises_at_a_provider_unless_the_user_set_it(run, script, options, is_raised):
    inside, most, lock = [], [], threading.Lock()

    def slowly(asked):
        with lock:
            inside.append(asked)
            most.append(len(inside))
        time.sleep(1)
        inside.pop()
        return copying(asked)

    script.row = slowly
    assert len(fees(run(**table(*[10] * (40 if is_raised else 12)), **options))) >= 12
    assert (max(most) > 4) == is_raised


GEMINI = '{"quotaId": "GenerateContentInputTokensPerModelPerMinute", "quotaValue": "250000"}'
ANTHROPIC = {"requests-limit": "50", "input-tokens-limit": "30000", "input-tokens-remaining": "0"}


@pytest.mark.parametrize(
    ("headers", "body", "limits"),
    [
        ({"x-ratelimit-limit-requests": "500"}, "", RateLimits(requests=500)),
        ({"x-ratelimit-limit-tokens": "-1", "x-ratelimit-limit-requests": "0"}, "", RateLimits()),
        (
            {f"anthropic-ratelimit-{name}": value for name, value in ANTHROPIC.items()},
            "",
            RateLimits(50, 30_000, 0, counts_output=False),
        ),
        ({}, GEMINI, RateLimits(tokens=250_000)),
        ({}, GEMINI.replace("Minute", "Day"), RateLimits()),
    ],
)
def test_each_providers_way_of_stating_limits_is_read(headers, body, limits):
    with rate_limits.listening() as heard:
        rate_limits.note(SimpleNamespace(status_code=429, headers=headers, text=body))
    assert heard == [limits]


@pytest.mark.parametrize(("refused", "is_slowed"), [({28, 29}, False), ({28, 29, 30, 31}, True)])
def test_only_repeated_refusals_space_out_the_calls(
    run, script, redis, monkeypatch, refused, is_slowed
):
    monkeypatch.setattr(pace, "MINUTE_MS", 61_000)  # so that all its calls fall within one
    Path("d").mkdir()
    for number in range(32):
        Path(f"d/{number}.txt").write_text(f"The fee is {number}.")
    calls = iter(range(1, 1000))
    script.row = copying
    script.before = lambda asked: Fail(429) if next(calls) in refused else None
    options = {"column": "fee:number=What fee?", "max_parallel": 1}
    assert run(docs="d", settings={"check_claims": "code"}, **options).table.counts.done == 32
    (state,) = redis.keys("*:pace:*:state")
    assert redis.hexists(state, "gap") == is_slowed
