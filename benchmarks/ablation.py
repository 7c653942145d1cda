"""Measure what each aid for small models is worth, by scoring with all and without each in turn.

    .venv/bin/python benchmarks/ablation.py hotpotqa --out out/ablation

The folder is as for questions.py, and only its first half is used. The model's replies are kept
in --out, so a prompt is paid for once, and the same command resumes a run.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import questions
import reports
import taskmill
from rig import command, scores
from rig.bench import bare_answer
from taskmill.engine.journal import digest_of
from taskmill.engine.worker import Worker
from taskmill.steps.kinds import HANDLERS
from taskmill_planner.llm.adapter import ChatModel
from taskmill_planner.llm.requests import Reply
from taskmill_planner.small_model import extracts, guesses, lookup, salience, tables
from taskmill_planner.types import Tokens

_ROOT = Path(__file__).parent.parent
_WITHOUT_SUPPORT = 20
F1, OFFICE, REFUSED = "F1", "Office, % right", "Unanswerable, % refused"
TABLES, FACTS, ASIDES = "Tables, % right", "Facts, %", "Asides, %"


class Aid(NamedTuple):
    module: object
    function: str
    stand_in: Callable[..., object]
    measures: Sequence[str]  # those that it can change


def _first_three(seen, _query):
    return seen.model_copy(update={"passages": seen.passages[:3]})


AIDS = {
    "focus": Aid(lookup, "focused", _first_three, [OFFICE]),
    "unknown-name": Aid(guesses, "lacks_a_name", lambda *_: False, [F1, OFFICE, REFUSED]),
    "few-tables": Aid(tables, "_relevant", lambda found, _: found, [TABLES]),
    "follow-ups": Aid(extracts, "_follow_ups", lambda *_: [], [FACTS, ASIDES]),
    "introduction": Aid(salience, "_introduction", lambda *_: [], [FACTS, ASIDES]),
    "figures-first": Aid(salience, "_worth", lambda _: 1, [FACTS, ASIDES]),
}


class Case(NamedTuple):
    objective: str
    docs: Path
    score: Callable[[taskmill.Result], float]


def cases(folder: Path, out: Path) -> dict[str, list[Case]]:
    asked = questions.read_questions(folder / "questions.jsonl")
    asked = asked[: len(asked) // 2]
    emptied = asked[:_WITHOUT_SUPPORT]
    without = questions.without_support(folder / "docs", emptied, out / "docs")
    written = _ROOT / "benchmarks/objectives"
    briefs = {written / name / "docs": case for name, case in reports.read_cases(written).items()}
    return {
        F1: [Case(q.question, folder / "docs", partial(_f1, q)) for q in asked],
        OFFICE: _examples("office-files", "questions", "plain-questions"),
        REFUSED: _examples("office-files", "unanswerable-questions")
        + [Case(q.question, without, partial(_is_right, [])) for q in emptied],
        TABLES: _examples("shop-data", "table-questions"),
        FACTS: [Case(c.objective, docs, partial(_share, c.facts)) for docs, c in briefs.items()],
        ASIDES: [
            Case(c.objective, docs, partial(_share, c.asides))
            for docs, c in briefs.items()
            if c.asides
        ],
    }


def _examples(docs: str, *names: str) -> list[Case]:
    folder = _ROOT / "examples"
    lines = [line for n in names for line in (folder / f"{n}.jsonl").read_text().splitlines()]
    rows = map(json.loads, lines)
    return [
        Case(row["question"], folder / docs, partial(_is_right, row["answers"])) for row in rows
    ]


def _f1(question: questions.Question, result: taskmill.Result) -> float:
    return scores.f1(bare_answer(result), question.answers, question.question)


def _is_right(answers: list[str], result: taskmill.Result) -> float:
    if not answers:
        return result.stop_reason == "no_evidence"
    return scores.holds(bare_answer(result), answers, result.objective)


def _share(facts: list[reports.Fact], result: taskmill.Result) -> float:
    return mean(fact.stands_in(result.report or "") for fact in facts)


@contextmanager
def _keeping_replies(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    complete = ChatModel.complete

    def remembered(model, request, timeout_s):
        messages = [(message.type, message.text) for message in request.messages]
        kept = folder / digest_of([model.label, messages, request.schema])
        if not kept.exists():
            parts = complete(model, request, timeout_s)
            kept.write_text(json.dumps([part.model_dump() for part in parts]))
        reply, tokens = json.loads(kept.read_text())
        return Reply(**reply), Tokens(**tokens)

    with patch.object(ChatModel, "complete", remembered):
        yield


def _percent(client: taskmill.Client, listed: list[Case]) -> str:
    got = []
    for case in listed:
        docs = case.docs if case.docs.is_dir() else None
        result = client.result(client.submit(case.objective, docs=docs, web=False), wait=True)
        if not result.state.finished:
            raise taskmill.ServiceError(f"{result.reason} Mend that, and run the benchmark again.")
        got.append(float(case.score(result)))
    return f"{100 * mean(got):.0f}"


def measure(options: argparse.Namespace, client: taskmill.Client) -> str:
    """Return a table of the scores with every aid, and without each one.

    The worker runs in this process, so that an aid can be patched out.
    """
    by_measure = cases(options.folder, options.out)
    with client._database.store() as store:
        worker = Worker(client._database.settings, store.connection.url, HANDLERS)
    aids = {name: AIDS[name] for name in options.systems}
    measures = [m for m in by_measure if any(m in aid.measures for aid in aids.values())]
    worker.start(1)
    try:
        with _keeping_replies(options.out / "replies"):
            columns = {m: {"With all": _percent(client, by_measure[m])} for m in measures}
            for name, aid in aids.items():
                with patch.object(aid.module, aid.function, aid.stand_in):
                    for m in aid.measures:
                        columns[m][f"Without {name}"] = figure = _percent(client, by_measure[m])
                        print(f"Without {name}: {m} {figure}", file=sys.stderr)
    finally:
        worker.stop(0)
    return scores.table(columns)


def main(arguments: Sequence[str] | None = None) -> int:
    options = command.parser(__doc__, AIDS).parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
