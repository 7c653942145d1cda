"""Measure what Taskmill adds to the model's own time, and how that changes with scale.

    .venv/bin/python benchmarks/speed.py [MEASURE ...] [--contracts FOLDER]

It needs the test tools (scripts/install dev) and a quiet machine. All of it takes an hour and a
half. It exits with 1 if a target is missed. The measures on real contracts need a folder with
docs/*.pdf and columns.jsonl.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from stopwatch import commands, contracts, fleet, found_rows, objective, pace, retrieval, rows
from stopwatch.stage import Stage

MEASURES = {
    "parallel": objective.parallel,
    "throughput": fleet.throughput,
    "processes": fleet.processes,
    "long": objective.long,
    "endurance": fleet.endurance,
    "search": retrieval.search,
    "ingest": retrieval.ingest,
    "commands": commands.start_up,
    "idle": fleet.idle,
    "rows": rows.scale,
    "row-processes": rows.processes,
    "row-kills": rows.kills,
    "found-rows": found_rows.scale,
    "found-row-kills": found_rows.kills,
    "pace": pace.limited,
    "largest": rows.largest,
    "records": rows.many_records,
}
OF_CONTRACTS = {
    "contracts": contracts.table,
    "submission": contracts.submission,
    "first-call": contracts.report,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    known = ", ".join([*MEASURES, *OF_CONTRACTS])
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=known)
    parser.add_argument("--contracts", type=Path, metavar="FOLDER")
    options, measures = parser.parse_args(), dict(MEASURES)
    if options.contracts:
        source = options.contracts.resolve()
        measures |= {name: partial(work, source=source) for name, work in OF_CONTRACTS.items()}
    names = options.measures or list(measures)
    if unknown := set(names) - set(measures):
        parser.error(f"{min(unknown)} is no measure, or needs --contracts. They are: {known}.")
    print("| Measure | Figure | Target | From |\n|---|---|---|---|")
    missed = False
    for name in names:
        with Stage() as stage:
            for figure in measures[name](stage):
                print(figure.row(), flush=True)
                missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
