"""Compare Taskmill with its peers, on a folder with docs/ and questions.jsonl.

    .venv/bin/python benchmarks/questions.py hotpotqa --half second --out out/results

Each line of questions.jsonl has id, question, answers, and support: the files in docs/ that hold
the evidence. The same command resumes a run, or prints the table of a finished one again.
It needs the bench extra (scripts/install dev).
"""

import argparse
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

import taskmill
from rig import command, peers, records, scores
from rig.bench import Bench, by_taskmill
from rig.records import Attempt
from taskmill_planner.text.strings import one_line


class Question(BaseModel, coerce_numbers_to_str=True):
    id: str
    question: str
    answers: list[str] = Field(min_length=1)
    support: list[str] = Field(min_length=1)


def _babyagi(bench: Bench, question: str) -> Attempt:
    from rig.babyagi import babyagi

    return babyagi(bench, question)


# Each with the most questions that it gets. "removed" is Taskmill without the supporting files.
SYSTEMS: dict[str, tuple[Callable[[Bench, str], Attempt], int | None]] = {
    "taskmill": (by_taskmill, None),
    "single": (peers.single_answer, None),
    "agent": (peers.tool_agent, 20),
    "babyagi": (_babyagi, 10),
    "removed": (by_taskmill, 20),
}


def read_questions(path: Path) -> list[Question]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        return [Question.model_validate_json(line) for line in lines if line.strip()]
    except (OSError, UnicodeError, ValidationError) as error:
        mend = "It should be UTF-8, each line with id, question, answers and support."
        raise taskmill.UsageError(f"Can't read {path}: {one_line(str(error))} {mend}") from None


def measure(options: argparse.Namespace, client: taskmill.Client) -> str:
    questions = read_questions(options.folder / "questions.jsonl")
    middle = len(questions) // 2
    halves = {"first": questions[:middle], "second": questions[middle:], None: questions}
    chosen = halves[options.half][: options.limit]
    out = options.out / options.folder.resolve().name
    columns, f1s = {}, {}
    for name in options.systems:
        system, most = SYSTEMS[name]
        asked, docs = chosen[:most], options.folder / "docs"
        if name == "removed":
            docs = without_support(docs, asked, out / "docs")
        bench = Bench(client, docs)
        attempt = partial(_attempt, bench, name, system, {q.id: q for q in asked})
        made = records.complete(out / f"{name}.jsonl", bench.model, [q.id for q in asked], attempt)
        pairs = list(zip(asked, made, strict=True))
        f1s[name] = [_f1(*pair, generous=name == "babyagi") for pair in pairs]
        columns[name] = _column(docs, pairs, f1s[name], generous=name == "babyagi")
    for name in f1s.keys() - {"taskmill", "removed"} if "taskmill" in f1s else ():
        lead = [ours - theirs for ours, theirs in zip(f1s["taskmill"], f1s[name], strict=False)]
        columns[name]["Taskmill's lead in F1, same questions"] = scores.interval(lead, 100)
    return scores.table(columns)


def _attempt(
    bench: Bench,
    name: str,
    system: Callable[[Bench, str], Attempt],
    questions: dict[str, Question],
    question_id: str,
) -> Attempt:
    made = bench.timed(system, questions[question_id].question)
    said = one_line(made.answers[-1])[:60]
    print(f"{name} {question_id} {made.seconds:.0f} s: {said!r}", file=sys.stderr)
    return made


def without_support(docs: Path, questions: Sequence[Question], copy: Path) -> Path:
    shutil.rmtree(copy, ignore_errors=True)
    support = {name for question in questions for name in question.support}
    return Path(shutil.copytree(docs, copy, ignore=lambda _, names: support.intersection(names)))


def _f1(question: Question, attempt: Attempt, *, generous: bool) -> float:
    score = scores.holds if generous else scores.f1
    return float(max(score(said, question.answers, question.question) for said in attempt.answers))


def _column(
    docs: Path, pairs: list[tuple[Question, Attempt]], f1s: list[float], *, generous: bool
) -> dict[str, str]:
    made = [attempt for _, attempt in pairs]
    exact = [scores.exact(a.answers[0], q.answers, q.question) for q, a in pairs]
    cited = [(len({*a.sources} & {*q.support}), len(a.sources), len(q.support)) for q, a in pairs]
    quotes = [quote for attempt in made for quote in attempt.quotes]
    texts = {file: one_line((docs / Path(file).name).read_text("utf-8")) for file, _ in quotes}
    found = sum(one_line(quote) in texts[file] for file, quote in quotes)
    percentages: dict[str, Sequence[float]] = {
        "Exact match": f1s if generous else exact,
        "F1": f1s,
        "Finished, %": [attempt.finished for attempt in made],
        "Abstained, %": [attempt.abstained for attempt in made],
        "Citation precision, %": [right / given for right, given, _ in cited if given],
        "Citation recall, %": [right / wanted for right, _, wanted in cited],
    }
    return {
        "Questions": str(len(made)),
        **{name: scores.interval(values, 100) for name, values in percentages.items()},
        "Verified quotes found in their file": f"{found} of {len(quotes)}" if quotes else "–",
        "Calls": scores.interval([attempt.calls for attempt in made], digits=1),
        "Tokens": scores.interval([attempt.tokens for attempt in made]),
        "Seconds": scores.interval([attempt.seconds for attempt in made]),
    }


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command.parser(__doc__, SYSTEMS)
    parser.add_argument("--half", choices=["first", "second"], help="tune on the first alone")
    parser.add_argument("--limit", type=int, help="the first N questions of that half")
    options = parser.parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
