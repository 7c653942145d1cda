"""Compare Taskmill's table of contracts with a peer that makes one search and one call a cell.

    .venv/bin/python benchmarks/table.py contracts --half second --out out/results

The folder holds docs/, columns.jsonl (name, type, question) and labels.jsonl, whose lines have a
source and cells, each with a value and its quotes. The same command resumes a run.
For --silence-apart, a label of null means that the document is silent, and only that is right.
"""

import argparse
import json
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import taskmill
from rig import command, records, scores
from rig.bench import Bench
from rig.records import Attempt
from taskmill_planner.cell_types import type_of
from taskmill_planner.llm.replies import as_text, json_object
from taskmill_planner.llm.requests import STRING, object_schema
from taskmill_planner.types import Column

_BASELINE_CHARACTERS = 1800
_OVERLAP_WORDS = 5
_FORMS = {"bool": "true or false", "date": "the date as YYYY-MM-DD", "number": "digits"}


def by_taskmill(bench: Bench, columns: Sequence[Column]) -> Attempt:
    given = [column.model_dump() for column in columns]
    result = taskmill.run("Review it", docs=bench.docs, columns=given, client=bench.client)
    if result.state in ("paused", "waiting"):
        raise taskmill.ServiceError(f"{result.reason} Mend that, and run the benchmark again.")
    quotes, (row,) = {c.n: c.quote for c in result.citations}, result.table.rows
    calls = [c for c in bench.client.trace(result.id) if c.kind == "model" and c.step == row.task]
    bench.client.delete(result.id)
    cells = {
        name: {"value": c.value, "state": c.state, "quotes": [quotes[n] for n in c.citations]}
        for name, c in row.cells.items()
    }
    tokens = sum(call.input_tokens + call.output_tokens for call in calls)
    return Attempt(answers=[json.dumps(cells)], finished=True, calls=len(calls), tokens=tokens)


def by_single_calls(bench: Bench, columns: Sequence[Column]) -> Attempt:
    cells, embedder = {}, bench.resources.embedder
    with bench.peer(reply_tokens=60) as peer:
        for column in columns:
            found = bench.collection.search(
                column.question, embedder.query_vector(column.question), 6
            )
            text = "\n".join(passage.text for passage in found.passages)[:_BASELINE_CHARACTERS]
            value = STRING | {"enum": ["true", "false"]} if column.type == "bool" else STRING
            schema = {"name": "cell", "schema": object_schema(value=value), "strict": True}
            body = {"response_format": {"type": "json_schema", "json_schema": schema}}
            form = _FORMS.get(column.type, "a few words")
            system = f'Answer from the text, in JSON. "value" is {form}, or "" if it doesn\'t say.'
            asked = [("system", system), ("user", f"{text}\n\nQuestion: {column.question}")]
            reply = json_object(peer.llm.invoke(asked, extra_body=body).text, "value", cut_off=True)
            said = as_text((reply or {}).get("value"))
            cells[column.name] = {
                "value": type_of(column).parse(said) if said else None,
                "quotes": [],
            }
    return peer.attempt([json.dumps(cells)], finished=True)


SYSTEMS: dict[str, Callable[[Bench, Sequence[Column]], Attempt]] = {
    "taskmill": by_taskmill,
    "single": by_single_calls,
}


def is_right(value: Any, label: Any, column: Column, silence_apart: bool = False) -> bool:
    """Return whether a cell's value agrees with its label.

    A label of false means that there is no such clause. A text must hold the label's words.
    """
    if column.type == "bool":
        return value == label if silence_apart else bool(value) == bool(label)
    if column.type != "text" or value is None or label is None:
        return value == label
    return set(_words(label)) <= set(_words(value))


def overlaps(quotes: Sequence[str], labelled: Sequence[str]) -> bool:
    """Return whether the quotes share five words in a row with a label, or all of a shorter one."""
    said = f" {' '.join(_words(' '.join(quotes)))} "
    for words in map(_words, labelled):
        starts = range(max(1, len(words) - _OVERLAP_WORDS + 1))
        if any(f" {' '.join(words[at : at + _OVERLAP_WORDS])} " in said for at in starts):
            return True
    return False


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _lines(path: Path) -> list[Any]:
    try:
        return [
            json.loads(line) for line in path.read_text("utf-8-sig").split("\n") if line.strip()
        ]
    except (OSError, ValueError) as error:
        raise taskmill.UsageError(f"Can't read {path}: {error}. It should be JSON Lines.") from None


def _scores(
    labels: list[Any], columns: list[Column], made: list[dict[str, Any]], silence_apart: bool
) -> dict[str, str]:
    right: dict[str, list[bool]] = {column.name: [] for column in columns}
    found, quoted = [], []
    for label, cells in zip(labels, made, strict=True):
        for column in (column for column in columns if column.name in label["cells"]):
            cell, wanted = cells.get(column.name, {}), label["cells"][column.name]
            right[column.name].append(
                is_right(cell.get("value"), wanted["value"], column, silence_apart)
            )
            if cell.get("state") == "found":
                found.append(right[column.name][-1])
            if cell.get("quotes") and wanted["quotes"]:
                quoted.append(overlaps(cell["quotes"], wanted["quotes"]))
    every = [one for some in right.values() for one in some]
    doubted = [cell.get("state") == "unverified" for cells in made for cell in cells.values()]
    return {
        "Cells right, %": scores.interval(every, 100),
        **{f"`{name}`": f"{sum(some)} of {len(some)}" for name, some in right.items()},
        "Right among those `found`": f"{sum(found)} of {len(found)}" if found else "–",
        "Cells `unverified`": f"{sum(doubted)} of {len(doubted)}" if found else "–",
        "Quote overlaps the label's": f"{sum(quoted)} of {len(quoted)}" if quoted else "–",
    }


def measure(options: argparse.Namespace, client: taskmill.Client) -> str:
    columns = [Column(**fields) for fields in _lines(options.folder / "columns.jsonl")]
    labels = _lines(options.folder / "labels.jsonl")
    middle = len(labels) // 2
    halves = {"first": labels[:middle], "second": labels[middle:], None: labels}
    chosen, bench, table = halves[options.half][: options.limit], Bench(client, None), {}

    def attempt(name: str, source: str) -> Attempt:
        print(name, source, file=sys.stderr)
        bench.use(options.folder / "docs" / source)
        return bench.timed(SYSTEMS[name], columns, embeds=name == "single")

    for name in options.systems:
        path = options.out / options.folder.resolve().name / f"{name}.jsonl"
        sources = [label["source"] for label in chosen]
        made = records.complete(path, bench.model, sources, partial(attempt, name))
        table[name] = _scores(
            chosen, columns, [json.loads(a.answers[0]) for a in made], options.silence_apart
        )
        table[name]["Tokens a document"] = scores.interval([a.tokens for a in made])
        table[name]["Seconds a document"] = scores.interval([a.seconds for a in made])
    return scores.table(
        table | {"empty table": _scores(chosen, columns, [{}] * len(chosen), options.silence_apart)}
    )


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command.parser(__doc__, SYSTEMS)
    parser.add_argument("--half", choices=["first", "second"], help="tune on the first alone")
    parser.add_argument("--limit", type=int, help="the first N documents of that half")
    parser.add_argument("--silence-apart", action="store_true", help="tell no from not stated")
    options = parser.parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
