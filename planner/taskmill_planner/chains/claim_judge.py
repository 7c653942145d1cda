"""The judge: one call for a batch of claims, each beside its quotes and nothing of the writer's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.evidence.statements import Examiner, Ruling, Statement
from taskmill_planner.llm.replies import as_list, as_numbers, as_text, json_object
from taskmill_planner.llm.requests import (
    INTEGER,
    STRING,
    ModelError,
    OutOfBudget,
    Request,
    array_of,
    ask,
    object_schema,
)
from taskmill_planner.llm.templates import section
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_evidence
from taskmill_planner.runtime import Judge
from taskmill_planner.text.sizes import clip, estimate_tokens
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Quote, Verdict

PURPOSE = "claim_check"
_MOST_CLAIMS = 25
_MOST_BATCH_TOKENS = 12_000
_INSTRUCTION_TOKENS = 800
_TOKENS_A_VERDICT = 60
_SCHEMA = object_schema(
    verdicts=array_of(
        object_schema(
            claim=INTEGER,
            formulas=array_of(STRING),
            reason=STRING,
            verdict=STRING | {"enum": list(Ruling)},
        )
    )
)


class ClaimJudge:
    """Judges each claim once. Without a judge, or without its word, code's verdict stands."""

    def __init__(self, judge: Judge | None, examiner: Examiner, question: str = "") -> None:
        self.ran_out = False  # of budget
        self._judge, self._examiner, self._question = judge, examiner, question
        self._settled: dict[tuple[str, tuple[Quote, ...]], Statement] = {}

    def judged(self, statements: Sequence[Statement]) -> list[Statement]:
        waiting = {(s.text, s.quotes): s for s in statements if not s.is_settled}
        new = [statement for key, statement in waiting.items() if key not in self._settled]
        if self._judge:
            for batch in _batches(new, self._judge):
                self._hear(batch, self._judge)
        return [self._settled.get((s.text, s.quotes)) or self._unheard(s) for s in statements]

    def _unheard(self, found: Statement) -> Statement:
        if found.is_settled or found.verdict is not Verdict.UNCHECKED:
            return found
        if self._judge is None:
            return replace(found, reason="No model was asked to judge it.")
        why = "The budget was spent." if self.ran_out else "The judge gave no verdict."
        return replace(found, reason=why)

    def _hear(self, batch: list[Statement], judge: Judge) -> None:
        numbering = Numbering()
        values = {
            "question": section("The claims reply to", clip(self._question, 300)),
            "claims": "\n".join(_listed(n, s, numbering) for n, s in enumerate(batch, 1)),
            "quotes": render_evidence(numbering.quotes, numbering) or "(none)",
        }

        def request(room: int) -> Request:
            messages = prompt("judging").fit(room, **values)
            if values["quotes"] not in messages[-1].text:  # a verdict on cut quotes is worthless
                raise ModelError("The quotes don't fit.")
            return Request(PURPOSE, messages, _SCHEMA)

        try:
            tokens = 200 + _TOKENS_A_VERDICT * len(batch)
            reply = ask(judge.model, judge.limits, request, output_tokens=tokens, whole=True)
        except ModelError as error:
            self.ran_out |= isinstance(error, OutOfBudget)
            return
        said = json_object(reply.text, "verdicts", cut_off=reply.cut_off) or {}
        for entry in as_list(said.get("verdicts")):
            if isinstance(entry, dict):
                self._take(entry, batch)

    def _take(self, entry: dict[str, Any], batch: list[Statement]) -> None:
        ruling, numbers = as_text(entry.get("verdict")).lower(), as_numbers(entry.get("claim"))
        if ruling not in list(Ruling) or len(numbers) != 1 or not 1 <= numbers[0] <= len(batch):
            return
        found, why = batch[numbers[0] - 1], clip(one_line(as_text(entry.get("reason"))), 150)
        sums = [as_text(formula) for formula in as_list(entry.get("formulas"))]
        settled = self._examiner.settle(found, Ruling(ruling), why, sums)
        self._settled[found.text, found.quotes] = settled


def _listed(number: int, found: Statement, numbering: Numbering) -> str:
    context = f"(Under: {clip(found.context, 60)}) " if found.context else ""
    lines = [f"{number}. {context}{one_line(found.text)}"]
    lines.append(f"   Cites:{numbering.cite(found.quotes) or ' nothing'}")
    if found.unstated and found.quotes:
        lines.append(f"   Figures to compute: {'; '.join(f.text.strip() for f in found.unstated)}")
    return "\n".join(lines)


def _batches(statements: Sequence[Statement], judge: Judge) -> Iterator[list[Statement]]:
    room = min(_MOST_BATCH_TOKENS, judge.limits.window_tokens - _INSTRUCTION_TOKENS - 300)
    batch: list[Statement] = []
    for statement in statements:
        if batch and (len(batch) == _MOST_CLAIMS or _size([*batch, statement]) > room):
            yield batch
            batch = []
        batch.append(statement)
    if batch:
        yield batch


def _size(batch: Sequence[Statement]) -> int:
    numbering = Numbering()
    claims = "\n".join(_listed(0, statement, numbering) for statement in batch)
    shown = claims + render_evidence(numbering.quotes, numbering)
    return estimate_tokens(shown) + _TOKENS_A_VERDICT * len(batch)
