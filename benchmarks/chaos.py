"""Run objectives while workers are killed or frozen, and Redis and the model are in trouble.

    .venv/bin/python benchmarks/chaos.py [--seed N] [--spaced] [--storage PLACE] [--size SHARE]

It needs the test tools (scripts/install dev), takes about half an hour, and exits with 1 if
anything was lost, changed, paid for twice without cause, or spent beyond its budget.
"""

import argparse
import json
import logging
import math
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.chaos import Storm, run_storm
from taskmill_config.settings import Settings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--spaced", action="store_true", help="10 kills, far enough apart to recover"
    )
    parser.add_argument("--storage", choices=["folder", "s3", "redis"], default="folder")
    parser.add_argument("--size", type=float, default=1, help="a share of the full storm")
    options = parser.parse_args()
    logging.getLogger("taskmill").setLevel(logging.ERROR)  # or each submission warns of no price
    common = {"lease_s": Settings().lease, "latency_s": 1.5, "seed": options.seed}
    common["storage"] = options.storage
    if options.spaced:
        storm = Storm(objectives=30, kills=10, freezes=0, redis_kills=0, gap_s=12, **common)
    else:
        counts = {"objectives": 200, "kills": 300, "freezes": 5, "redis_kills": 3, "bad_spells": 3}
        counts = {name: math.ceil(count * options.size) for name, count in counts.items()}
        storm = Storm(gap_s=3, **counts, **common)
    folder = tempfile.mkdtemp(prefix="taskmill-chaos-")
    print(f"The workers' logs are in {folder}", file=sys.stderr)
    measured = run_storm(folder, storm)
    print(json.dumps(measured, indent=2))
    return int(any(measured["wrong"].values()))


if __name__ == "__main__":
    sys.exit(main())
