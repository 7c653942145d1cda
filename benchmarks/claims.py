"""The check of claims, on a folder with pairs.jsonl, by the model of the settings.

    .venv/bin/python benchmarks/claims.py benchmarks/slips --out out/slips

Each line of pairs.jsonl has id, heading, claim, a list of quotes, and supported. The claims go
through the product's own check, in batches and with no repair. --out gets verdicts.jsonl, whose
lines have id and flagged. The same command resumes a run.
"""

import argparse
import json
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
from taskmill_planner.chains.claim_judge import ClaimJudge
from taskmill_planner.evidence.check import Checker
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.evidence.spans import Span
from taskmill_planner.evidence.statements import Examiner, Statement
from taskmill_planner.llm.adapter import Adapted
from taskmill_planner.llm.requests import Reply, Request
from taskmill_planner.runtime import Judge
from taskmill_planner.text.strings import escaped, one_line
from taskmill_planner.types import Limits, Passage, Quote

_SAVED_AT_ONCE = 25


class Pair(BaseModel, coerce_numbers_to_str=True):
    id: str
    heading: str = ""
    claim: str
    quotes: list[str]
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


def _by_code(pair: Pair, situation: Situation) -> Statement:
    """The claim cites all of its quotes, and stands under its heading."""
    passage = Passage(source="source", text="\n\n".join(pair.quotes), heading=pair.heading)
    shown = Numbering()
    text = escaped(pair.claim) + shown.cite(Quote(passage=passage, text=q) for q in pair.quotes)
    found = Checker(situation, shown).claim(text, Span(0, len(text), 0), "", ()).statement
    return replace(found, context=pair.heading)


def _verdicts(pairs: Sequence[Pair], settings: Settings) -> Iterator[dict[str, object]]:
    limits = Limits(window_tokens=0)
    situation = Situation(objective="Check it", today=date.today().isoformat(), limits=limits)
    court = ClaimJudge(_judge(settings) if pairs else None, Examiner(situation))
    for start in range(0, len(pairs), _SAVED_AT_ONCE):
        some = pairs[start : start + _SAVED_AT_ONCE]
        judged = court.judged([_by_code(pair, situation) for pair in some])
        for pair, found in zip(some, judged, strict=True):
            said = {"verdict": found.verdict, "reason": found.reason}
            yield {"id": pair.id, "flagged": found.failed, **said}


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
    return scores.table({options.folder.resolve().name: column})


def main(arguments: Sequence[str] | None = None) -> int:
    options = command.parser(__doc__).parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
