"""The dashboard's list with 10,000 stored objectives, against the same list with 100.

    .venv/bin/python benchmarks/listing.py

It needs the test tools (scripts/install dev), and exits with 1 if a plain list takes over twice
as long. A search is timed too, but has no target: one that finds nothing reads every objective.
"""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import taskmill
from support.dashboard import serving
from support.processes import RedisProcess

SIZES = (100, 10_000)
LISTS = ("/", "/?state=cancelled", "/?offset=75", "/api/objectives")
SEARCHES = ("/?q=depot", "/?q=nowhere")
REPEATS = 50


def main() -> int:
    with ExitStack() as stack:
        redis = RedisProcess(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(redis.kill)
        sites = [stack.enter_context(serving(_filled(redis.url, size))) for size in SIZES]
        print("| Request | ms with 100 | ms with 10,000 | Ratio |\n|---|---|---|---|")
        ratios = {}
        for path in (*LISTS, *SEARCHES):
            rounds = [[_milliseconds(site, path) for site in sites] for _ in range(REPEATS)]
            few, many = map(statistics.median, zip(*rounds, strict=True))
            ratios[path] = many / few
            print(f"| `{path}` | {few:.1f} | {many:.1f} | {many / few:.2f} |")
    return int(any(ratios[path] > 2 for path in LISTS))


def _filled(redis_url: str, size: int) -> taskmill.Client:
    client = taskmill.Client(redis_url=redis_url, key_prefix=f"with{size}", model="local")
    for number in range(size):
        objective = client.submit(f"Count the pallets in depot {number}", web=False)
        if number % 3 == 0:
            client.cancel(objective)
    return client


def _milliseconds(site, path: str) -> float:
    started = time.perf_counter()
    site.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    sys.exit(main())
