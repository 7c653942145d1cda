"""Measure how well long lists are read with --each record, using the configured model.

    .venv/bin/python benchmarks/records.py FOLDER --out out/records [--only NAME ...]

The folder holds NAME.pdf, and NAME.jsonl with its records. Each field of a record becomes a
column, whose question is the field's name and, for a text, the first record's value as a model
of its form. The same command resumes a run.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import taskmill
from rig import command, scores


def _columns(labels: Sequence[dict[str, Any]]) -> list[dict[str, str]]:
    def kind(name: str) -> str:
        are_numbers = all(isinstance(label[name], int | float | None) for label in labels)
        return "number" if are_numbers else "text"

    def question(name: str) -> str:
        form = f', in the form "{labels[0][name]}"' * (
            kind(name) == "text" and bool(labels[0][name])
        )
        return f"Its {name.replace('_', ' ')}{form}"

    return [{"name": name, "type": kind(name), "question": question(name)} for name in labels[0]]


def _plain(value: object) -> object:
    """Return a value without what only its layout adds. An empty text is no value."""
    if isinstance(value, float):  # some labels are sums of floats, such as 2009.7199999999998
        return round(value, 6)
    return re.sub(r"\s+", " ", value).strip() or None if isinstance(value, str) else value


def _read(client: taskmill.Client, document: Path, labels: Sequence[dict[str, Any]]) -> Any:
    objective = f"List every record, each with its {', '.join(labels[0])}"
    result = taskmill.run(
        objective, client=client, docs=document, each="record", columns=_columns(labels)
    )
    if result.state in ("paused", "waiting"):
        raise taskmill.ServiceError(f"{result.reason} Mend that, and run the benchmark again.")
    calls = [call for call in client.trace(result.id) if call.step.startswith("t1.")]
    return {
        "records": [{n: c.value for n, c in row.cells.items()} for row in result.table.rows],
        "unverified": sum(
            c.state == "unverified" for r in result.table.rows for c in r.cells.values()
        ),
        "checks": [dict(check) for found in result.table.documents for check in found.checks],
        "tokens": sum(call.input_tokens + call.output_tokens for call in calls),
    }


def _scores(labels: Sequence[dict[str, Any]], made: Any) -> dict[str, str]:
    wanted, given = (
        Counter(tuple(_plain(record.get(name)) for name in labels[0]) for record in records)
        for records in (labels, made["records"])
    )
    agreeing = sum(check["agrees"] for check in made["checks"])
    return {
        "Records exactly right": f"{(wanted & given).total():,} of {wanted.total():,}",
        "Wrong or extra": str((given - wanted).total()),
        "Cells `unverified`": str(made["unverified"]),
        "Checks that agree": f"{agreeing} of {len(made['checks'])}",
        "Tokens a record": f"{made['tokens'] / len(labels):.0f}",
    }


def measure(options: argparse.Namespace, client: taskmill.Client) -> str:
    options.out.mkdir(parents=True, exist_ok=True)
    table = {}
    for document in sorted(options.folder.glob("*.pdf")):
        if options.only and document.stem not in options.only:
            continue
        lines = document.with_suffix(".jsonl").read_text("utf-8").splitlines()
        labels, path = list(map(json.loads, lines)), options.out / f"{document.stem}.json"
        if not path.exists():
            path.write_text(json.dumps(_read(client, document, labels)), "utf-8")
        table[document.stem] = _scores(labels, json.loads(path.read_text("utf-8")))
    return scores.table(table)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command.parser(__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    options = parser.parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
