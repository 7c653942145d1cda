"""Measure a wide job: find all things of a kind on the web, tabulate them, and recommend one.

    .venv/bin/python benchmarks/wide.py FOLDER --out out/wide

FOLDER/job.json has the objective, its right rows and the right recommendation. Each row has a name,
perhaps a former one, and its right figures, with null for one that no page states.
Serve the folder's pages with offline_web.py first, and
export the variables that it prints. The same command resumes a run.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import partial

import taskmill
from rig import command, scores
from taskmill_planner.text.strings import name_key

_NAMES = ("name", "former")


def _worked(
    options: argparse.Namespace, client: taskmill.Client, objective: str
) -> taskmill.Result:
    options.out.mkdir(parents=True, exist_ok=True)
    begun = next((found for found in client.objectives() if found.objective == objective), None)
    if begun and begun.state.finished:
        return client.result(begun.id)
    if begun:
        return taskmill.run(resume=begun.id, client=client)
    return taskmill.run(objective, client=client, max_parallel=options.at_once)


def score(job: dict, result: taskmill.Result) -> dict[str, str]:
    """Score the rows that are done. A second row of a thing, or a wrong figure, is a wrong row."""
    wanted = {name_key(row[n]): row for row in job["rows"] for n in _NAMES if row.get(n)}
    right, wrong = set(), []
    for row in result.table.rows if result.table else ():
        if row.state == "done":
            label = wanted.get(name_key(row.source), {})
            figures = {value for name, value in label.items() if name not in _NAMES}
            found = {cell.value for cell in row.cells.values() if cell.state != "unverified"}
            if label and label["name"] not in right and figures <= found:
                right.add(label["name"])
            else:
                wrong.append(row.source)
    missed = [row["name"] for row in job["rows"] if row["name"] not in right]
    print(f"Missed: {missed}\nWrong: {wrong}\nAnswer: {result.answer}", file=sys.stderr)
    candidates = result.table.counts.rows if result.table else 0
    tokens = result.usage.input_tokens + result.usage.output_tokens
    is_recommended = name_key(job["recommend"]) in name_key(result.answer or "")
    return {
        "Right rows": f"{len(right)} of {len(job['rows'])}",
        "Wrong rows": str(len(wrong)),
        "The answer names the right one": "yes" if is_recommended else "no",
        "State": result.state,
        "Candidates; calls": f"{candidates}; {result.usage.model_calls}",
        "Tokens a candidate": f"{tokens / max(1, candidates):,.0f}",
    }


def measure(options: argparse.Namespace, client: taskmill.Client) -> str:
    job = json.loads((options.folder / "job.json").read_text(encoding="utf-8"))
    result = _worked(options, client, job["objective"])
    for name in result.files:
        (options.out / name).write_bytes(client.file(result.id, name))
    return scores.table({"taskmill": score(job, result)})


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command.parser(__doc__)
    parser.add_argument("--at-once", type=int, help="how many rows to work on at a time")
    options = parser.parse_args(arguments)
    return command.run(options, partial(measure, options))


if __name__ == "__main__":
    sys.exit(main())
