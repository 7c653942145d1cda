"""Measure how many of the expected facts Taskmill's reports on open objectives cover.

    .venv/bin/python benchmarks/reports.py benchmarks/objectives --out out/results

The reports are written beside the results, to be read: only a reader finds a wrong claim.
The same command resumes a run, or prints the table of a finished one again.
"""

import argparse
import re
import sys
import tomllib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ValidationError

import taskmill
from rig import command, records, scores
from rig.bench import Bench, by_taskmill
from rig.records import Attempt


class Fact(BaseModel):
    text: str
    all: list[re.Pattern[str]]

    def stands_in(self, report: str) -> bool:
        return all(re.search(p.pattern, report, re.IGNORECASE) for p in self.all)


class Case(BaseModel):
    objective: str
    facts: list[Fact]
    asides: list[Fact] = []


def read_cases(folder: Path) -> dict[str, Case]:
    cases = {}
    for path in sorted(folder.glob("*/objective.toml")):
        try:
            cases[path.parent.name] = Case(**tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except (UnicodeError, tomllib.TOMLDecodeError, ValidationError) as error:
            raise taskmill.UsageError(f"Mend {path}: {error}") from None
    if not cases:
        raise taskmill.UsageError(f"{folder} should hold folders, each with an objective.toml.")
    return cases


def measure(options: argparse.Namespace, client: taskmill.Client) -> str:
    cases, out = read_cases(options.folder), options.out / options.folder.resolve().name

    def attempt(name: str) -> Attempt:
        docs = options.folder / name / "docs"
        bench = Bench(client, docs if docs.is_dir() else None)
        made = bench.timed(by_taskmill, cases[name].objective)
        (out / f"{name}.md").write_text(made.report, encoding="utf-8")
        print(f"{name} {made.seconds:.0f} s", file=sys.stderr)
        return made

    made = records.complete(out / "taskmill.jsonl", Bench(client, None).model, cases, attempt)
    return scores.table({"taskmill": _column(cases, made)})


def _column(cases: dict[str, Case], made: list[Attempt]) -> dict[str, str]:
    facts = {a.id: [fact.stands_in(a.report) for fact in cases[a.id].facts] for a in made}
    asides = [aside.stands_in(a.report) for a in made for aside in cases[a.id].asides]
    shares = [sum(held) / len(held) for held in facts.values()]
    return {
        **{name: f"{sum(held)} of {len(held)}" for name, held in facts.items()},
        "Facts covered, %": scores.interval(shares, 100),
        "Asides included": f"{sum(asides)} of {len(asides)}",
        "Characters": scores.interval([len(attempt.report) for attempt in made]),
        "Tokens": scores.interval([attempt.tokens for attempt in made]),
        "Seconds": scores.interval([attempt.seconds for attempt in made]),
    }


def main(arguments: Sequence[str] | None = None) -> int:
    options = command.parser(__doc__).parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
