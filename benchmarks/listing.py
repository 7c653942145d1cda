"""This benchmark times the dashboard's pages at a large size against the same pages at 100.

    .venv/bin/python benchmarks/listing.py

The large size is 10,000 objectives or rows, and 100,000 rows for a cell's page. It needs the test
tools (scripts/install dev), and exits with 1 if a page misses its target. A search has none, as one
that finds nothing reads every objective. Nor has a table's page, which sorts and filters all rows.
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
from taskmill_planner.types import Passage, Quote

SIZES, SIZES_FOR_A_CELL = (100, 10_000), (100, 100_000)
LISTS = ("/", "/?state=cancelled", "/?offset=75", "/api/objectives")
SEARCHES = ("/?q=depot", "/?q=nowhere")
TABLES = ("/objectives/{id}", "/objectives/{id}?sort=fee&descending=1", "/objectives/{id}?value=7")
CELL = "/objectives/{id}/cell?row=t1.{size}&column=fee"
TARGETS = {**dict.fromkeys(LISTS, 2), CELL: 1.5}
REPEATS = 50


def main() -> int:
    with ExitStack() as stack:
        redis = RedisProcess(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(redis.kill)
        clients = [_filled(redis.url, size) for size in SIZES]
        sites = [stack.enter_context(serving(client)) for client in clients]
        print("| Request | ms with 100 | ms at the large size | Ratio |\n|---|---|---|---|")
        ratios = {}
        for sizes, paths in ((SIZES, (*LISTS, *SEARCHES, *TABLES)), (SIZES_FOR_A_CELL, [CELL])):
            names = [{"id": _table(c, n), "size": n} for c, n in zip(clients, sizes, strict=True)]
            for path in paths:
                asked = [(site, path.format(**n)) for site, n in zip(sites, names, strict=True)]
                rounds = [[_milliseconds(*request) for request in asked] for _ in range(REPEATS)]
                few, many = map(statistics.median, zip(*rounds, strict=True))
                ratios[path] = many / few
                print(f"| `{path}` | {few:.1f} | {many:.1f} | {many / few:.2f} |", flush=True)
    return int(any(ratios[path] > most for path, most in TARGETS.items()))


def _filled(redis_url: str, size: int) -> taskmill.Client:
    client = taskmill.Client(redis_url=redis_url, key_prefix=f"with{size}", model="local")
    for number in range(size):
        objective = client.submit(f"Count the pallets in depot {number}", web=False)
        if number % 3 == 0:
            client.cancel(objective)
    return client


def _table(client: taskmill.Client, size: int) -> str:
    """Return the id of a new table. Its rows are stored directly, as timing needs no model."""
    with tempfile.TemporaryDirectory() as folder:
        depots = Path(folder, "depots.csv")
        depots.write_text("depot\n" + "".join(f"Depot {n}\n" for n in range(size)))
        column = "fee:number=What is the fee?"
        objective = client.submit("Fees", docs=depots, each="row", column=column, web=False)
    with client._database.store() as store:
        rows = {f"1.{n}": store.rows.packed(objective, _row(n)) for n in range(1, size + 1)}
        store.connection.redis.hset(store.connection.key("rows", objective), mapping=rows)
    return objective


def _row(fee: int) -> Row:
    said = f"The fee is {fee}."
    quote = Quote(passage=Passage(source="fees.txt", text=said), text=said)
    return Row(cells={"fee": Cell(value=fee, state="found", coverage="read", quotes=(quote,))})


def _milliseconds(site, path: str) -> float:
    started = time.perf_counter()
    site.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    sys.exit(main())
