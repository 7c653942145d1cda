"""This module gives Taskmill and its peers the same model and the same folder of documents."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import LLMResult

import taskmill
from rig.records import Attempt
from taskmill.documents.sources import gather
from taskmill.engine.resources import Resources
from taskmill.models import catalog
from taskmill.retrieval.collection import Collection
from taskmill_planner.rendering import render_observation
from taskmill_planner.strategy import Strategy
from taskmill_planner.text.language import phrases_for

_HOLDER = "benchmark"


class Bench:
    """The model and the documents that all contestants share.

    The peers borrow Taskmill's internals, so that their model and search are the very same.
    """

    def __init__(self, client: taskmill.Client, docs: Path | None) -> None:
        self.client, self.docs = client, docs
        with client._database.store() as store:
            self.resources = Resources(client._database.settings, store)
        self.model = catalog.choose(client._database.settings).name
        self.endpoint = self.resources.endpoint(self.model)

    @cached_property
    def collection(self) -> Collection | None:
        if not self.docs:
            return None
        found, documents = (
            gather([self.docs], self.resources.settings),
            self.resources.store.documents,
        )
        digest = found.store(documents, _HOLDER, lambda _: None)
        return self.resources.library.open(digest, lambda _: None)

    def use(self, docs: Path) -> None:
        self.docs = docs
        self.__dict__.pop("collection", None)

    def timed(self, system: Callable[..., Attempt], text: Any, *, embeds: bool = True) -> Attempt:
        """Run a system on a text, and return its attempt with the seconds that it took.

        The time to start the model is not counted. With `embeds`, nor is embedding the documents.
        """
        with self.endpoint.open(lambda: None):
            _ = self.collection if embeds else None
        started = time.monotonic()
        attempt = system(self, text)
        return attempt.model_copy(update={"seconds": round(time.monotonic() - started, 1)})

    @contextmanager
    def peer(self, reply_tokens: int) -> Iterator["Peer"]:
        with self.endpoint.open(lambda: None) as model:
            yield Peer(self, model.llm, reply_tokens)


class Peer(BaseCallbackHandler):
    """A peer's model and search, and a count of what it spends."""

    def __init__(self, bench: Bench, llm: BaseChatModel, reply_tokens: int) -> None:
        self._bench = bench
        self._tokens: list[int] = []
        self._sources: list[str] = []
        self._trace: list[str] = []
        options = {"temperature": 0, "max_tokens": reply_tokens, "callbacks": [self]}
        self.llm = llm.model_copy(update=options)

    def search(self, query: str) -> str:
        embedder, collection = self._bench.resources.embedder, self._bench.collection
        if not collection:
            return ""
        endpoint = self._bench.endpoint
        seen = collection.search(query, embedder.query_vector(query), endpoint.limits().passages)
        if type(endpoint.strategy) is not Strategy:  # a small model gets what Taskmill shows it
            from taskmill_planner.small_model.focus import focused

            seen = focused(seen, query)
        self._sources += [Path(passage.source).name for passage in seen.passages]
        return render_observation(seen)

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        reply: Any = response.generations[0][0]
        self._tokens.append((reply.message.usage_metadata or {}).get("total_tokens", 0))
        self._trace.append(reply.text or str(reply.message.tool_calls))

    def attempt(self, answers: list[str], **outcome: Any) -> Attempt:
        return Attempt(
            answers=answers,
            sources=list(dict.fromkeys(self._sources)),
            calls=len(self._tokens),
            tokens=sum(self._tokens),
            trace=self._trace,
            **outcome,
        )


def by_taskmill(bench: Bench, text: str) -> Attempt:
    """Return Taskmill's attempt, made through the public API with default settings and no web."""
    client = bench.client
    result = taskmill.run(text, docs=bench.docs, web=False, client=client)
    if result.state in ("paused", "waiting"):
        raise taskmill.ServiceError(f"{result.reason} Mend that, and run the benchmark again.")
    trace = [_line(call) for call in client.trace(result.id)]
    client.delete(result.id)
    abstained = result.stop_reason == "no_evidence"
    return Attempt(
        answers=[bare_answer(result)],
        report=result.report or "",
        finished=bool(result.report) and result.state != "failed",
        abstained=abstained,
        sources=list(dict.fromkeys(Path(citation.source).name for citation in result.citations)),
        quotes=[(c.source, c.quote) for c in result.citations if c.verified],
        calls=result.usage.model_calls,
        tokens=result.usage.input_tokens + result.usage.output_tokens,
        trace=trace,
    )


def bare_answer(result: taskmill.Result) -> str:
    """Return the answer to be scored, without the note that only its quote was checked."""
    if result.stop_reason == "no_evidence":
        return ""
    return (result.answer or "").removesuffix(f" [{phrases_for(result.objective).only_quotes}]")


def _line(call: taskmill.Call) -> str:
    given = call.input[-1]["content"] if call.kind == "model" else call.input
    said = call.error or (call.output or {}).get("text", "")
    return f"{call.step} {call.name}: {json.dumps(given, ensure_ascii=False)} → {said}"
