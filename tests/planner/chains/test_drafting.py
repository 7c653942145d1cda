"""A report that one call can't write is written section by section."""

import re

import pytest

from support.script import bare
from taskmill_planner.briefs import FinishingBrief
from taskmill_planner.chains.report import finishing_chain
from taskmill_planner.llm.requests import ModelError, Reply
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.types import Criterion, Finding, Limits, Passage, Quote

WINDOW = 2000
DEPOTS = 40


def finding(n):
    fact = f"Depot {n} stores {1000 + n} pallets of " + "timber, salt, rope and " * 4 + "tar."
    quote = Quote(passage=Passage(source=f"depot{n}.md", text=fact), text=fact)
    return Finding(task_id=f"t{n}", title=f"Depot {n}", text=f"{fact[:-1]} [1].", quotes=(quote,))


def finish(model, count=DEPOTS):
    brief = FinishingBrief(
        objective="Report on every depot",
        today="2030-01-01",
        limits=Limits(window_tokens=WINDOW),
        criteria=tuple(
            Criterion(text=f"Depot {n}", met=True, tasks=(f"t{n}",)) for n in range(count)
        ),
        findings=tuple(map(finding, range(count))),
    )
    return finishing_chain(Runtime(model, None, None, lambda quote: True), model).invoke(brief)


class Writer:
    def __init__(self, affordable=100):
        self.requests, self.affordable = [], affordable

    def __call__(self, request):
        self.requests.append(request)
        if len(self.requests) > self.affordable:
            raise ModelError("The budget is spent.")
        results = re.findall(r"^Result: (.*\]\.)$", request.messages[-1].text, re.MULTILINE)
        opening = "ANSWER: All are stocked.\n\n" * (len(self.requests) == 1)
        return Reply(text=opening + "\n".join(results))


def test_a_short_report_takes_one_call():
    writer = Writer()
    assert (len(finish(writer, count=2).citations), len(writer.requests)) == (2, 1)


@pytest.mark.parametrize("affordable", [100, 2])
def test_a_long_report_holds_every_finding_once_however_the_budget_ends(affordable):
    writer = Writer(affordable)
    written = finish(writer)
    assert bare(written.answer) == "All are stocked."
    assert [written.report.count(f" {1000 + n} ") for n in range(DEPOTS)] == [1] * DEPOTS
    assert (len(written.citations), "unverified" in written.report) == (DEPOTS, False)
    assert 2 < len(writer.requests) <= affordable + 1
    for request in writer.requests:
        prompt = sum(estimate_tokens(message.text) for message in request.messages)
        assert prompt + request.max_output_tokens <= WINDOW
