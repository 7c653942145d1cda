"""Indexes of the objectives, so that a page of them costs the same however many there are."""

import unicodedata
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

from taskmill.store.connection import Command, Connection
from taskmill.store.records import Objective, State

_AHEAD_S = 10**10  # added to the time of one that needs a person, so that it comes first
_SEARCHED_AT_ONCE = 1000


class Standing(NamedTuple):
    """All that decides an objective's place in the indexes."""

    state: State
    needs_a_person: bool
    has_failures: bool


def standing(objective: Objective) -> Standing:
    matters = objective.state not in (State.DONE, State.CANCELLED)
    return Standing(objective.state, objective.needs_a_person, matters and bool(objective.failures))


class Listing:
    def __init__(self, connection: Connection) -> None:
        self._redis, self._key = connection.redis, connection.key

    def writes(self, objective: Objective, before: Standing | None) -> Iterator[Command]:
        now, name = standing(objective), objective.id
        if now == before:
            return
        if before:
            yield "ZREM", self._key("listed", before.state), name
        else:
            yield "HSET", self._key("texts"), name, _folded(objective.text)
        if not (before or objective.turn):
            yield "ZADD", self._key("created"), objective.created_at, name
        if objective.turn and not now.needs_a_person:  # else it shows on its objective's page only
            yield "ZREM", self._key("listed"), name
        else:
            rank = objective.created_at + _AHEAD_S * now.needs_a_person
            yield "ZADD", self._key("listed"), rank, name
            yield "ZADD", self._key("listed", now.state), rank, name
        if now.has_failures:
            yield "ZADD", self._key("failing"), objective.created_at, name
        elif before and before.has_failures:
            yield "ZREM", self._key("failing"), name

    def removals(self, objective: Objective) -> Iterator[Command]:
        for index in ("created", "failing", "listed", f"listed:{objective.state}"):
            yield "ZREM", self._key(index), objective.id
        yield "HDEL", self._key("texts"), objective.id

    def newest(self, limit: int) -> list[str]:
        return self._range(self._key("created"), 0, limit)

    def failing(self, limit: int) -> list[str]:
        return self._range(self._key("failing"), 0, limit)

    def page(self, state: State | None, search: str, offset: int, limit: int) -> list[str]:
        """Those that need a person, then the rest, each newest first."""
        key = self._key("listed", state) if state else self._key("listed")
        if words := _folded(search).split():
            return list(islice(self._matching(key, words), offset, offset + limit))
        return self._range(key, offset, limit)

    def counts(self) -> dict[State, int]:
        pipeline = self._redis.pipeline(transaction=False)
        for state in State:
            pipeline.zcard(self._key("listed", state))
        return dict(zip(State, pipeline.execute(), strict=True))

    def _matching(self, key: str, words: list[str]) -> Iterator[str]:
        for start in count(0, _SEARCHED_AT_ONCE):
            if not (ids := self._range(key, start, _SEARCHED_AT_ONCE)):
                return
            for name, text in zip(ids, self._redis.hmget(self._key("texts"), ids), strict=True):
                known_as = f"{name} {(text or b'').decode()}"
                if all(word in known_as for word in words):
                    yield name

    def _range(self, key: str, offset: int, limit: int) -> list[str]:
        return [name.decode() for name in self._redis.zrevrange(key, offset, offset + limit - 1)]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
