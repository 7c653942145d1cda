"""Measure answers and their tokens, on questions that take several pages of the web.

    .venv/bin/python benchmarks/web_questions.py FOLDER --limit 12 --out out/results

Each line of FOLDER/questions.jsonl has id, question and answers. Serve the folder's pages with
offline_web.py first, and export the variables that it prints. The same command resumes a run.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import taskmill
from rig import command, records, scores
from rig.records import Attempt

_AT_ONCE = 6


def _attempt(client: taskmill.Client, question: str, _: str) -> Attempt:
    result = taskmill.run(question, client=client, web=True)
    return Attempt(
        answers=[result.answer or ""],
        report=result.report or "",
        finished=result.state == "done",
        calls=result.usage.model_calls,
        tokens=result.usage.input_tokens + result.usage.output_tokens,
    )


def measure(options: argparse.Namespace, client: taskmill.Client) -> str:
    lines = (options.folder / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line) for line in lines[: options.limit]]

    def answered(asked: dict) -> Attempt:
        path, name = options.out / f"{asked['id']}.jsonl", str(asked["id"])
        attempt = partial(_attempt, client, asked["question"])
        return records.complete(path, options.model or "default", [name], attempt)[0]

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        made = list(pool.map(answered, questions))
    pairs = list(zip(questions, made, strict=True))
    for asked, attempt in pairs:
        print(f"{asked['id']}: {attempt.answers[0]!r} for {asked['answers']}", file=sys.stderr)
    right = [scores.holds(a.answers[0], q["answers"], q["question"]) for q, a in pairs]
    column = {
        "Answers that hold the right one": f"{sum(right)} of {len(right)}",
        "Done": f"{sum(attempt.finished for attempt in made)} of {len(made)}",
        "Calls": scores.interval([attempt.calls for attempt in made], digits=1),
        "Tokens": scores.interval([attempt.tokens for attempt in made]),
    }
    return scores.table({"taskmill": column})


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command.parser(__doc__)
    parser.add_argument("--limit", type=int, help="the first N questions")
    options = parser.parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
