"""What Taskmill adds to the model's own time, and how that changes with scale.

    .venv/bin/python benchmarks/speed.py [MEASURE ...]

It needs the test tools (scripts/install dev) and a quiet machine. All of it takes half
an hour. It exits with 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from stopwatch import commands, fleet, found_rows, objective, retrieval, rows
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
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    names = parser.parse_args().measures or list(MEASURES)
    if unknown := set(names) - set(MEASURES):
        parser.error(f"There is no measure {min(unknown)}. They are: {', '.join(MEASURES)}.")
    print("| Measure | Figure | Target | From |\n|---|---|---|---|")
    missed = False
    for name in names:
        with Stage() as stage:
            for figure in MEASURES[name](stage):
                print(figure.row(), flush=True)
                missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
