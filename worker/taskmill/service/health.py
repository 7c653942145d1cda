"""This module has the checks that `taskmill doctor` makes."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from taskmill.models import catalog
from taskmill.service.front_end import FrontEndClient
from taskmill_config.errors import TaskmillError
from taskmill_config.settings import Settings

Verdict = Literal["ok", "warning", "failed"]


class Check(NamedTuple):
    name: str
    status: Verdict
    detail: str


def examine(client: FrontEndClient) -> Iterator[Check]:
    checks: dict[str, Callable[[], tuple[Verdict, str]]] = {
        "redis": lambda: _redis(client),
        "storage": lambda: _storage(client),
        "model": lambda: _model(client.settings),
        "search": lambda: _search(client.settings),
        "web": lambda: _web(client.settings),
        "tools": lambda: _tools(client.settings),
        "workers": lambda: _workers(client),
    }
    for name, check in checks.items():
        try:
            yield Check(name, *check())
        except TaskmillError as error:
            yield Check(name, "failed", client.settings.redact(str(error)))
    yield from _notices(client)
    yield from _unused_keys(client.settings)


def _notices(client: FrontEndClient) -> Iterator[Check]:
    """Check the targets of notices, and report undelivered ones. Nothing is sent."""
    from taskmill.internet.notifying import require_usable_targets

    try:
        require_usable_targets(client.settings)
    except TaskmillError as error:
        yield Check("notices", "failed", str(error))
        return
    with suppress(TaskmillError):  # Redis's errors have a check of their own
        if stuck := client.undelivered():
            why = "; ".join(dict.fromkeys(f"to {n.target}: {n.error}" for n in stuck))[:500]
            yield Check("notices", "warning", f"{len(stuck):,} could not be delivered, {why}")
        elif client.settings.notify:
            yield Check("notices", "ok", f"The targets are {', '.join(client.settings.notify)}.")


def _unused_keys(settings: Settings) -> Iterator[Check]:
    for variable, prefix in catalog.unused_keys(settings.model or "", settings).items():
        how = f"To use it, set TASKMILL_MODEL={prefix}NAME."
        yield Check("keys", "ok", f"{variable} is set, and nothing is sent with it unasked. {how}")


def _redis(client: FrontEndClient) -> tuple[Verdict, str]:
    with client.database.store() as store:
        store.connection.require_writable()
        address, risks = store.connection.address, store.connection.risks()
    if risks:
        return "warning", f"{address} can lose data: {'; and '.join(risks)}."
    return "ok", f"{address} is persistent and doesn't evict."


def _storage(client: FrontEndClient) -> tuple[Verdict, str]:
    with client.database.store() as store:
        store.storage.probe()
        bucket = store.storage.bucket
    if bucket is None:
        return "ok", "Files are kept in Redis's memory. For many, set TASKMILL_STORAGE."
    free = bucket.free_bytes()
    room = "" if free is None else f", which has {free / 10**9:,.1f} GB free"
    return "ok", f"Files are kept in {bucket.address}{room}."


def _model(settings: Settings) -> tuple[Verdict, str]:
    chosen = catalog.choose(settings)
    catalog.require_reachable(chosen.name, settings)
    from taskmill.models.endpoints import endpoint_for
    from taskmill_planner.llm.adapter import Adapted
    from taskmill_planner.llm.requests import Request
    from taskmill_planner.prompts import prompt

    endpoint = endpoint_for(chosen.name, settings)
    request = Request("doctor", prompt("doctor").fill(), max_output_tokens=16, effort=chosen.effort)
    with endpoint.open(lambda: None) as model:
        while True:
            started = time.monotonic()
            try:
                model.complete(model.with_room_to_think(request, 0), min(settings.call_timeout, 60))
                break
            except Adapted:
                continue
    price = chosen.price
    cost = f"${price.input:g} in and ${price.output:g} out a million" if price else "no known price"
    took = f"answered in {time.monotonic() - started:.1f} s"
    context = f"{endpoint.limits().window_tokens:,} tokens of context"
    return "ok", f"{catalog.describe(chosen.name, settings)} {took}; {context}; {cost}."


def _search(settings: Settings) -> tuple[Verdict, str]:
    from taskmill.retrieval.embedding import Embedder

    width = Embedder(settings).width
    return "ok", f"Documents are searched by keyword and with {settings.embedding_model} ({width})."


def _web(settings: Settings) -> tuple[Verdict, str]:
    """Try the search providers. A failure is only a warning, as work on documents needs none."""
    from taskmill.internet.providers import chosen, google
    from taskmill.internet.providers.common import ProviderError
    from taskmill.internet.searching import try_search

    said, working = [], True
    for provider in chosen(settings, settings.model or catalog.DEFAULT_OPENAI_MODEL):
        if provider == "openai":
            said.append("openai was not tried, as it charges for each search")
            continue
        try:
            said.append(f"{provider} gave {try_search(provider, settings)} results")
        except ProviderError as error:
            working = False
            said.append(f"{provider} failed: {error}")
            continue
        if provider == "google":
            said[-1] += f", but Custom Search is to end after {google.LAST_DAY}, so choose another"
    mend = "" if working else " Mend it, or set TAVILY_API_KEY or SEARXNG_URL for another."
    return "ok" if working else "warning", f"{'; '.join(said)}.{mend}"


def _tools(settings: Settings) -> tuple[Verdict, str]:
    from taskmill.tools.registry import check_tools

    return "ok", f"Your own: {', '.join(check_tools(settings)) or 'none'}."


def _workers(client: FrontEndClient) -> tuple[Verdict, str]:
    if alive := client.workers():
        return "ok", f"{alive} alive."
    return "warning", "None is alive. `run` needs none; for `submit`, start `taskmill worker`."
