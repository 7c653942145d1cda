"""The dashboard's pages with 10,000 objectives or rows, against the same pages with 100.

    .venv/bin/python benchmarks/listing.py

It needs the test tools (scripts/install dev), and exits with 1 if a plain list takes over twice
as long. A search is timed too, but has no target: one that finds nothing reads every objective.
Nor has a table's page, which sorts and filters all its rows at each look.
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
from taskmill.store.rows import Row
from taskmill_planner.columns import Cell

SIZES = (100, 10_000)
LISTS = ("/", "/?state=cancelled", "/?offset=75", "/api/objectives")
SEARCHES = ("/?q=depot", "/?q=nowhere")
TABLES = ("/objectives/{id}", "/objectives/{id}?sort=fee&descending=1", "/objectives/{id}?value=7")
REPEATS = 50


def main() -> int:
    with ExitStack() as stack:
        redis = RedisProcess(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(redis.kill)
        clients = [_filled(redis.url, size) for size in SIZES]
        ids = [_table(client, size) for client, size in zip(clients, SIZES, strict=True)]
        sites = [stack.enter_context(serving(client)) for client in clients]
        print("| Request | ms with 100 | ms with 10,000 | Ratio |\n|---|---|---|---|")
        ratios = {}
        for path in (*LISTS, *SEARCHES, *TABLES):
            asked = [(site, path.format(id=id)) for site, id in zip(sites, ids, strict=True)]
            rounds = [[_milliseconds(*request) for request in asked] for _ in range(REPEATS)]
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


def _table(client: taskmill.Client, size: int) -> str:
    """Its rows are written straight to Redis, as no model is needed to time a page."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(size):
            Path(folder, f"{number}.txt").write_text(f"The fee is {number}.")
        objective = client.submit("Fees", docs=folder, column="fee:number=What is the fee?")
    cells = (Cell(value=number, state="found", coverage="read") for number in range(size))
    rows = {n: Row(cells={"fee": cell}).model_dump_json() for n, cell in enumerate(cells, 1)}
    with client._database.store() as store:
        store.connection.redis.hset(store.connection.key("rows", objective), mapping=rows)
    return objective


def _milliseconds(site, path: str) -> float:
    started = time.perf_counter()
    site.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    sys.exit(main())
