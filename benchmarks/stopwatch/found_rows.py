"""This module measures a table that finds its rows in a made-up directory of mills, 50 a page.

Code alone checks the cells, so a row is a fetch, a search and one call.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

import taskmill
from stopwatch.figure import Figure
from stopwatch.stage import Stage
from support import directory
from taskmill_planner.text.sizes import estimate_tokens


@contextmanager
def _web() -> Iterator[directory.Directory]:
    """Serve the directory, and point the search at it. The stage restores the environment."""
    with closing(directory.Directory(0)) as searches:
        os.environ |= {
            "SEARXNG_URL": searches.url,
            "TASKMILL_SEARCH_PROVIDERS": "searxng",
            "TASKMILL_SEARCH_INTERVAL": "0.001s",
            "TASKMILL_ALLOW_PRIVATE_URLS": "true",
            "TASKMILL_WEB_CACHE": "1s",  # as the directory changes between objectives
        }
        yield searches


def _submit(web: directory.Directory, mills: int, latency_s: float, at_once: int) -> str:
    web.list_mills(mills, a_page=50)
    client = taskmill.Client(check_claims="code", input_price=0.01, output_price=0.01)
    return client.submit(directory.OBJECTIVE, model=f"after-{latency_s}", max_parallel=at_once)


def _until_worked(stage: Stage, objective_id: str, rows: int) -> float:
    return stage.until(objective_id, lambda now: now.table and now.table.worked >= rows)


def _until_listed(stage: Stage, objective_id: str, web: directory.Directory, pages: int) -> None:
    stage.until(objective_id, lambda _: len({t for t in web.targets if "/list/" in t}) >= pages)


def _wrong_rows(stage: Stage, objective_id: str, mills: int) -> int:
    stage.until(objective_id, lambda now: now.state.finished)
    stage.finish([objective_id])
    result = stage.client.result(objective_id)
    found = [
        (row.source, row.cells["price"].value if row.state == "done" else row.state)
        for row in result.table.rows
    ]
    wanted = {
        (f"Mill {n}", 100 + n if directory.is_organic(n) else "excluded")
        for n in range(1, mills + 1)
    }
    miscounts = abs(result.usage.iterations - mills) + len(found) - len(set(found))
    return miscounts + len(wanted ^ set(found))


def _longest_prompts(stage: Stage, objective_id: str) -> dict[str, int]:
    """Return the longest prompt for each purpose, in tokens."""
    longest: dict[str, int] = {}
    for made in stage.client.trace(objective_id):
        if made.kind == "model":
            size = estimate_tokens(str(made.input))
            longest[made.name] = max(size, longest.get(made.name, 0))
    return longest


def scale(stage: Stage, few: int = 200, slots: int = 32, latency_s: float = 2) -> Iterator[Figure]:
    many, prompts = few * 10, {}
    with _web() as web, stage.workers(1, slots):
        for mills in (few, many):
            objective_id = _submit(web, mills, latency_s, slots)
            laid_out = _until_worked(stage, objective_id, 0)
            seconds = _until_worked(stage, objective_id, mills) - laid_out
            wrong = _wrong_rows(stage, objective_id, mills)
            prompts[mills] = _longest_prompts(stage, objective_id)
    share, basis = 100 * many * latency_s / slots / seconds, f"{many / seconds:.1f} rows a second"
    title = f"{many:,} found rows on {slots} slots: % of the model's limit"
    yield Figure(title, share, basis, least=90)
    purpose = max(prompts[many], key=lambda name: prompts[many][name] / prompts[few][name])
    large, small = prompts[many][purpose], prompts[few][purpose]
    title, basis = f"The prompt that grew most, over that for {few}", f"{large:,} against {small:,}"
    yield Figure(title, large / small, f"{basis} tokens", most=1.1)
    yield Figure("Found rows that are wrong", wrong, most=0)


def kills(
    stage: Stage, mills: int = 2000, count: int = 20, latency_s: float = 0.5
) -> Iterator[Figure]:
    """Kill the older of two workers again and again, a fifth of the times during the search."""
    with _web() as web, stage.workers(2, slots=8) as workers:
        objective_id = _submit(web, mills, latency_s, 16)
        while_searching = -(-count // 5)
        for number in range(1, count + 1):
            if number <= while_searching:
                pages = mills // 50 * number // (while_searching + 1)
                _until_listed(stage, objective_id, web, pages)
            else:
                _until_worked(stage, objective_id, mills * number // (count + 2))
            workers.pop(0).kill()
            workers.append(stage.start_worker(slots=8))
        wrong = _wrong_rows(stage, objective_id, mills)
    yield Figure(
        f"Found rows lost or doubled, through {count} kills", wrong, f"of {mills:,}", most=0
    )
