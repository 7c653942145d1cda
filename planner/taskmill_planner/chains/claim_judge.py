"""This module has the judge rule on batches of claims, each shown with nothing but its quotes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from taskmill_planner.deliverable import Verdict
from taskmill_planner.evidence.arithmetic import Account
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.evidence.statements import Examiner, Ruling, Statement, Table
from taskmill_planner.llm.replies import as_flag, as_list, as_numbers, as_text, json_object
from taskmill_planner.llm.requests import (
    BOOLEAN,
    INTEGER,
    STRING,
    ModelError,
    OutOfBudget,
    Question,
    Request,
    array_of,
    ask_together,
    object_schema,
)
from taskmill_planner.llm.templates import section
from taskmill_planner.passages import PICTURE_TOKENS
from taskmill_planner.pictures import fits, pictures_among, with_pictures
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_evidence
from taskmill_planner.runtime import Judge
from taskmill_planner.text.sizes import clip, estimate_tokens
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Quote

PURPOSE = "claim_check"
NO_VERDICT = "The judge gave no verdict."
_IN_A_PICTURE = "It rests on a picture, which only a judge that sees it can check."
_MOST_CLAIMS = 25
_MOST_BATCH_TOKENS = 12_000
_INSTRUCTION_TOKENS = 1100
_TOKENS_A_VERDICT, _TOKENS_A_FIGURE = 60, 60
_CONTEXT_TOKENS = 70
_ATTEMPTS = 2
_PLAIN_RULINGS = (Ruling.SUPPORTED, Ruling.CONTRADICTED, Ruling.UNSUPPORTED)
_ACCOUNTS = array_of(object_schema(figure=STRING, words=STRING, formula=STRING, rough=BOOLEAN))
_ACCOUNTS_EXAMPLE = '"figures": [{"figure": "36", "words": "", "formula": "", "rough": false}], '

_Key = tuple[str, tuple[Quote, ...], str]


class ClaimJudge:
    """This class judges each claim once. If no judge gives a ruling, code's verdict stands."""

    def __init__(
        self, judge: Judge | None, examiner: Examiner, question: str = "", *, of_cells: bool = False
    ) -> None:
        self.ran_out = False  # whether the budget ran out
        self._judge, self._examiner, self._question = judge, examiner, question
        self._of_cells = of_cells
        self._settled: dict[_Key, Statement] = {}

    def judged(
        self,
        statements: Sequence[Statement],
        tables_of: Callable[[Sequence[Statement]], list[Table]] = lambda _: [],
    ) -> list[Statement]:
        """Return the claims with their verdicts.

        One that counts, ranks or totals is heard a second time, beside the tables that `tables_of`
        gives for it.
        """
        waiting = {_key(s): s for s in statements if not s.is_settled}
        self._ask_the_judge(
            [found for key, found in waiting.items() if key not in self._settled], ()
        )
        heard = {key: self._settled[key] for key in waiting if key in self._settled}
        if counts := [waiting[key] for key, found in heard.items() if found.awaits is Ruling.TABLE]:
            if tables := tables_of(counts):
                self._ask_the_judge(counts, tables)
            else:
                reason = "It counts or ranks more than its quotes show, and rests on no table."
                self._settled |= {_key(s): s.ruled(Verdict.UNSUPPORTED, reason) for s in counts}
        return [self._outcome(found) for found in statements]

    def so_far(self, found: Statement) -> Statement:
        """Return a claim with the verdict that it has been given, if any."""
        return self._settled.get(_key(found), found)

    def _outcome(self, found: Statement) -> Statement:
        if found.is_settled:
            return found
        if (heard := self._settled.get(_key(found))) and heard.awaits is not Ruling.TABLE:
            return heard
        if found.cites_a_picture and not (self._judge and self._judge.sees_pictures):
            return found.doubted(_IN_A_PICTURE)
        if self._judge is None and found.verdict is Verdict.COMPUTED:
            return found
        why = "No model was asked to judge it."
        if self._judge:
            why = "The budget was spent before it was judged." if self.ran_out else NO_VERDICT
        if found.failed:
            return replace(found, reason=f"{found.reason} {why}")
        return replace(found, verdict=Verdict.UNCHECKED, reason=why)

    def _ask_the_judge(self, statements: Sequence[Statement], tables: Sequence[Table]) -> None:
        """Ask about all batches at once, and then once more about any claim that got no verdict."""
        if (judge := self._judge) is None:
            return
        statements = [s for s in statements if judge.sees_pictures or not s.cites_a_picture]
        for attempt in range(_ATTEMPTS):
            batches = list(_batches(statements, judge, estimate_tokens(_listed_tables(tables))))
            questions = [self._question_on(batch, tables, attempt) for batch in batches]
            settled: dict[_Key, Statement] = {}
            replies = ask_together(judge.model, judge.limits, questions, judge.prefetch)
            for batch, reply in zip(batches, replies, strict=True):
                if isinstance(reply, ModelError):
                    self.ran_out |= isinstance(reply, OutOfBudget)
                    continue
                said = json_object(reply.text, "verdicts", cut_off=reply.cut_off) or {}
                for entry in as_list(said.get("verdicts")):
                    settled |= self._taken(entry, batch, tables) if isinstance(entry, dict) else {}
            self._settled |= settled
            statements = [] if self.ran_out else [s for s in statements if _key(s) not in settled]

    def _rulings(self, tables: Sequence[Table]) -> tuple[Ruling, ...]:
        if tables:
            return _PLAIN_RULINGS
        if self._of_cells:
            return (*_PLAIN_RULINGS, Ruling.ABSENCE, Ruling.SILENT)
        return (*_PLAIN_RULINGS, Ruling.TABLE, Ruling.ABSENCE, Ruling.NO_CLAIM)

    def _question_on(
        self, batch: list[Statement], tables: Sequence[Table], attempt: int
    ) -> Question:
        numbering, unstated = Numbering(), sum(len(found.unstated) for found in batch)
        is_plain = all(found.is_plain for found in batch)
        kind = "tables" if tables else "cells" if self._of_cells else "text"
        claims = _listed(batch, numbering) + "\n\nGive a verdict on each, as JSON." * attempt
        values = {
            "verdicts": prompt(f"judging_{kind}").text,
            "figures": f"\n{prompt('judging_figures').text}" if unstated else "",
            "field": _ACCOUNTS_EXAMPLE if unstated else "",
            "today": self._examiner.today,
            "question": section("The claims reply to", clip(self._question, 300)),
            "tables": _listed_tables(tables),
            "quotes": render_evidence(numbering.quotes, numbering, bare=is_plain) or "(none)",
        }
        messages = prompt("judging_values" if is_plain else "judging").fill(claims=claims, **values)
        ruling = STRING | {"enum": list(self._rulings(tables))}
        accounts = {"figures": _ACCOUNTS} if unstated else {}
        verdict = object_schema(claim=INTEGER, **accounts, reason=STRING, verdict=ruling)
        request = Request(PURPOSE, messages, object_schema(verdicts=array_of(verdict)))
        request = with_pictures(request, pictures_among(numbering.numbers, "judging_pictures"))
        tokens = 200 + _TOKENS_A_VERDICT * len(batch) + _TOKENS_A_FIGURE * unstated
        return Question(partial(if_it_fits, request), tokens)

    def _taken(
        self, entry: dict[str, Any], batch: list[Statement], tables: Sequence[Table]
    ) -> dict[_Key, Statement]:
        ruling, numbers = as_text(entry.get("verdict")).lower(), as_numbers(entry.get("claim"))
        if (
            ruling not in self._rulings(tables)
            or len(numbers) != 1
            or not 1 <= numbers[0] <= len(batch)
        ):
            return {}
        found, why = batch[numbers[0] - 1], clip(one_line(as_text(entry.get("reason"))), 150)
        accounts = [
            Account(
                figure=as_text(said.get("figure")),
                words=as_text(said.get("words")),
                formula=as_text(said.get("formula")),
                is_rough=as_flag(said.get("rough")) is True,
            )
            for said in as_list(entry.get("figures"))
            if isinstance(said, dict)
        ]
        return {_key(found): self._examiner.settle(found, Ruling(ruling), why, accounts, tables)}


def _key(found: Statement) -> _Key:
    return found.text, found.quotes, found.context


def if_it_fits(request: Request, room: int) -> Request:
    """Return the request, or raise if it doesn't fit. A verdict on cut evidence is worthless."""
    if not fits(request, room):
        raise ModelError("The quotes don't fit.")
    return request


def _listed(batch: Sequence[Statement], numbering: Numbering) -> str:
    lines, last = [], ""
    for number, found in enumerate(batch, 1):
        context = found.context.replace(last, "the claim before") if last else found.context
        about = f"({_end_of(context)}) " if context else ""
        lines.append(f"{number}. {about}{one_line(found.text)}")
        lines.append(f"   Cites:{numbering.cite(found.quotes) or ' nothing'}")
        if found.unstated:
            lines.append(f"   Figures: {'; '.join(figure.text for figure in found.unstated)}")
        last = found.text if len(found.text) > len("the claim before") else ""
    return "\n".join(lines)


def _end_of(context: str) -> str:
    most = 4 * _CONTEXT_TOKENS
    return one_line(
        context if len(context) <= most else f"{context[: most // 3]} … {context[-most // 2 :]}"
    )


def _listed_tables(tables: Sequence[Table]) -> str:
    return "".join(
        section(
            f"Table {number} ({table.name}; {len(table.rows):,} rows)",
            "\n".join(filter(None, [table.header, *table.rows])),
        )
        for number, table in enumerate(tables, 1)
    )


def _batches(
    statements: Sequence[Statement], judge: Judge, taken: int
) -> Iterator[list[Statement]]:
    room = min(_MOST_BATCH_TOKENS, judge.limits.window_tokens - _INSTRUCTION_TOKENS - 300 - taken)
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
    shown = _listed(batch, numbering) + render_evidence(numbering.quotes, numbering)
    unstated = sum(len(found.unstated) for found in batch)
    pictures = sum(quote.passage.is_picture for quote in numbering.quotes)
    tokens = estimate_tokens(shown) + PICTURE_TOKENS * pictures
    return tokens + _TOKENS_A_VERDICT * len(batch) + _TOKENS_A_FIGURE * unstated
