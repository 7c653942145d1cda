"""Measure the check of claims on a folder with pairs.jsonl, using the configured model.

    .venv/bin/python benchmarks/claims.py benchmarks/slips --out out/slips

Each line of pairs.jsonl has id, heading, claim, a list of quotes, and supported; "rest" may have
the document's other sentences. The claims go through the product's own check, in batches and with
no repair. --out gets verdicts.jsonl, whose lines have id and flagged. The same command resumes a
run. It also tries 1,000 random wrong figures on judges that are of no use, which costs no call.
"""

import argparse
import json
import random
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ValidationError

import taskmill
from rig import command, scores
from taskmill.models import catalog
from taskmill.models.endpoints import Endpoint, endpoint_for
from taskmill_config.settings import Settings
from taskmill_planner.briefs import Situation
from taskmill_planner.chains.claim_check import ClaimCheck
from taskmill_planner.deliverable import Verdict
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.evidence.spans import Span
from taskmill_planner.evidence.statements import Statement
from taskmill_planner.llm.adapter import Adapted
from taskmill_planner.llm.requests import Reply, Request
from taskmill_planner.runtime import Judge, Runtime, Shelf, Whole
from taskmill_planner.text.strings import escaped, one_line
from taskmill_planner.types import Limits, Observation, Passage, Quote

_SAVED_AT_ONCE = 25


class Pair(BaseModel, coerce_numbers_to_str=True):
    id: str
    heading: str = ""
    claim: str
    quotes: list[str]
    rest: list[str] = []
    supported: bool


def read_pairs(path: Path) -> list[Pair]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        return [Pair.model_validate_json(line) for line in lines if line.strip()]
    except (OSError, UnicodeError, ValidationError) as error:
        mend = "It should be UTF-8, each line with id, claim, quotes and supported."
        raise taskmill.UsageError(f"Can't read {path}: {one_line(str(error))} {mend}") from None


def _judge(settings: Settings) -> Judge | None:
    if settings.check_claims == "code":
        return None
    endpoint = endpoint_for(catalog.choose(settings, settings.check_model).name, settings)
    is_wanted = settings.check_claims == "model" or settings.check_model
    if not (is_wanted or endpoint.strategy.can_judge):
        return None
    return Judge(partial(_call, endpoint, settings.call_timeout), endpoint.limits())


def _call(endpoint: Endpoint, timeout_s: float, request: Request) -> Reply:
    with endpoint.open(lambda: None) as model:
        while True:
            try:
                return model.complete(request, timeout_s)[0]
            except Adapted:
                continue


def checked(pairs: Sequence[Pair], judge: Judge | None) -> list[Statement]:
    """Check claims together. Each cites all of its quotes, which stand in a file of its own."""
    shown, files, texts = Numbering(), {}, []
    for pair in pairs:
        name = f"document-{pair.id}.md"
        parts = filter(None, (pair.quotes, pair.rest))
        files[name] = [
            Passage(source=name, text="\n\n".join(p), heading=pair.heading) for p in parts
        ]
        cited = [Quote(passage=files[name][0], text=quote) for quote in pair.quotes]
        texts.append(escaped(pair.claim) + shown.cite(cited))
        shown.admit(Observation(passages=tuple(files[name])) if pair.rest else Observation(), "")
    runtime = Runtime(
        model=lambda _: Reply(),
        use_tool=lambda *_: Observation(),
        similarity=lambda *_: None,
        in_source=lambda _: True,
        judge=judge,
        shelf=lambda: Shelf(list(files), lambda name: Whole(files[name])),
    )
    limits = Limits(window_tokens=0)
    situation = Situation(objective="Check it", today=date.today().isoformat(), limits=limits)
    check = ClaimCheck(runtime, situation, shown, "")
    statements = [
        replace(check.checker.claim(text, Span(0, len(text))).statement, context=pair.heading)
        for pair, text in zip(pairs, texts, strict=True)
    ]
    return check.verdicts(statements, ())


def _verdicts(pairs: Sequence[Pair], settings: Settings) -> Iterator[dict[str, object]]:
    judge = _judge(settings) if pairs else None
    for start in range(0, len(pairs), _SAVED_AT_ONCE):
        some = pairs[start : start + _SAVED_AT_ONCE]
        for pair, found in zip(some, checked(some, judge), strict=True):
            said = {"verdict": found.verdict, "reason": found.reason}
            yield {"id": pair.id, "flagged": found.failed, **said}


def wrong_figures(count: int) -> list[Pair]:
    """Return claims of random figures, each beside a quote with 12 that don't round to it."""
    chance, pairs = random.Random(0), []
    while len(pairs) < count:
        stated = [round(chance.uniform(2, 900), chance.choice([0, 1])) for _ in range(12)]
        wrong = round(chance.uniform(1, 99), chance.choice([0, 1]))
        if all(abs(wrong - figure) > 0.5 for figure in stated):
            quote = f"The segments had sales of {', '.join(f'{n:g}' for n in stated)}."
            claim = f"Sales changed by {wrong:g}{chance.choice(['%', '%', ' units'])}."
            pairs.append(Pair(id=str(len(pairs)), claim=claim, quotes=[quote], supported=False))
    return pairs


def _passing_everything(request: Request) -> Reply:
    """Support each claim, and give each listed figure as its own words and its own formula."""
    verdicts = []
    for number, listed in re.findall(
        r"^(\d+)\. .*\n.*(?:\n +Figures: (.*))?", request.messages[-1].text, re.M
    ):
        accounts = [
            {"figure": figure, "words": figure, "formula": formula, "rough": True}
            for figure in listed.split("; ")
            for formula in ("", figure, f"{figure} * 1", " + ".join("1" * 9))
        ]
        verdicts.append({"claim": int(number), "figures": accounts, "verdict": "supported"})
    return Reply(text=json.dumps({"verdicts": verdicts}))


def passed_by_useless_judges(count: int = 1000) -> dict[str, str]:
    limits, pairs = Limits(window_tokens=32_000), wrong_figures(count)
    judges = {
        "no judge": None,
        "an unreadable judge": Judge(lambda _: Reply(text="They look fine."), limits),
        "a judge that passes everything": Judge(_passing_everything, limits),
    }
    passed = (Verdict.COMPUTED, Verdict.SUPPORTED)
    return {
        f"Of {count:,} random wrong figures, those that pass with {name}": str(
            sum(found.verdict in passed for found in checked(pairs, judge))
        )
        for name, judge in judges.items()
    }


def measure(options: argparse.Namespace, client: taskmill.Client) -> str:
    pairs, path = read_pairs(options.folder / "pairs.jsonl"), options.out / "verdicts.jsonl"
    lines = path.read_text("utf-8").split("\n")[:-1] if path.exists() else []
    flagged = {verdict["id"]: verdict["flagged"] for verdict in map(json.loads, lines)}
    options.out.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        waiting = [pair for pair in pairs if pair.id not in flagged]
        for verdict in _verdicts(waiting, client._database.settings):
            print(json.dumps(verdict, ensure_ascii=False), file=file, flush=True)
            flagged[verdict["id"]] = verdict["flagged"]
    caught = [flagged[pair.id] for pair in pairs if not pair.supported]
    marked = [flagged[pair.id] for pair in pairs if pair.supported]
    balanced = (sum(caught) / max(1, len(caught)) + 1 - sum(marked) / max(1, len(marked))) / 2
    column = {
        "Claims": str(len(pairs)),
        "False claims caught, %": scores.interval(caught, 100),
        "True claims marked, %": scores.interval(marked, 100),
        "Balanced accuracy, %": f"{100 * balanced:.0f}",
    }
    column |= passed_by_useless_judges()
    return scores.table({options.folder.resolve().name: column})


def main(arguments: Sequence[str] | None = None) -> int:
    options = command.parser(__doc__).parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
