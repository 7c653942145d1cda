"""This module indexes the objectives, so that listing a page costs the same however many exist."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

from taskmill.store.connection import Command, Connection
from taskmill.store.records import Objective, State
from taskmill_planner.text.strings import folded

_AHEAD_S = 10**10  # added to the rank of an objective that needs a person, so that it comes first
_SEARCHED_AT_ONCE = 1000


class ListKey(NamedTuple):
    """The facts that decide an objective's place in the indexes."""

    state: State
    needs_a_person: bool
    has_failures: bool


def list_key(objective: Objective) -> ListKey:
    matters = objective.state not in (State.DONE, State.CANCELLED)
    return ListKey(objective.state, objective.needs_a_person, matters and bool(objective.failures))


class Listing:
    def __init__(self, connection: Connection) -> None:
        self._redis, self._key = connection.redis, connection.key

    def writes(self, objective: Objective, before: ListKey | None) -> Iterator[Command]:
        now, name = list_key(objective), objective.id
        if now == before:
            return
        if before:
            yield "ZREM", self._key("listed", before.state), name
        else:
            yield "HSET", self._key("texts"), name, folded(objective.text)
        if not (before or objective.turn):
            yield "ZADD", self._key("created"), objective.created_at, name
        # A chat turn shows only on its objective's page, unless it needs a person.
        if objective.turn and not now.needs_a_person:
            yield "ZREM", self._key("listed"), name
        else:
            rank = objective.created_at
            if now.needs_a_person:
                rank += _AHEAD_S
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

    def failing(self) -> list[str]:
        return [name.decode() for name in self._redis.zrevrange(self._key("failing"), 0, -1)]

    def page(
        self, state: State | None, search: str, offset: int, limit: int, abandoned: Sequence[str]
    ) -> list[str]:
        """Return one page of objective ids: those that need a person, then the rest, newest first.

        The `abandoned` are stored as queued or running, but are listed as paused.
        """
        key = self._key("listed", state) if state else self._key("listed")
        moved = list(self._stored_states(abandoned))
        first = moved if state in (None, State.PAUSED) else []
        if words := folded(search).split():
            others = self._all_but(key, moved)
            found = self._matching(chain(first, others), words)
            return list(islice(found, offset, offset + limit))
        rest = self._stretch(key, max(0, offset - len(first)), limit, moved)
        return [*first[offset:], *rest][:limit]

    def counts(self, abandoned: Sequence[str]) -> dict[State, int]:
        pipeline = self._redis.pipeline(transaction=False)
        for state in State:
            pipeline.zcard(self._key("listed", state))
        counts: dict[State, int] = dict(zip(State, pipeline.execute(), strict=True))
        for state in self._stored_states(abandoned).values():
            counts[state] -= 1
            counts[State.PAUSED] += 1
        return counts

    def _stored_states(self, ids: Sequence[str]) -> dict[str, State]:
        """Return the state of each of these ids that is listed as queued or running, newest
        first."""
        found = [
            (rank, name, state)
            for state in (State.QUEUED, State.RUNNING)
            for name in ids
            if (rank := self._redis.zscore(self._key("listed", state), name))
        ]
        return {name: state for _, name, state in sorted(found, reverse=True)}

    def _stretch(self, key: str, offset: int, limit: int, without: Sequence[str]) -> list[str]:
        places = [self._redis.zrevrank(key, name) for name in without]
        for place in sorted(place for place in places if place is not None):
            if place <= offset:
                offset += 1
        found = self._range(key, offset, limit + len(without))
        return [name for name in found if name not in without][:limit]

    def _all_but(self, key: str, without: Sequence[str]) -> Iterator[str]:
        for start in count(0, _SEARCHED_AT_ONCE):
            if not (ids := self._range(key, start, _SEARCHED_AT_ONCE)):
                return
            yield from (name for name in ids if name not in without)

    def _matching(self, ids: Iterator[str], words: list[str]) -> Iterator[str]:
        while some := list(islice(ids, _SEARCHED_AT_ONCE)):
            for name, text in zip(some, self._redis.hmget(self._key("texts"), some), strict=True):
                known_as = f"{name} {(text or b'').decode()}"
                if all(word in known_as for word in words):
                    yield name

    def _range(self, key: str, offset: int, limit: int) -> list[str]:
        return [name.decode() for name in self._redis.zrevrange(key, offset, offset + limit - 1)]
