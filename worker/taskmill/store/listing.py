"""This module indexes the objectives, so that listing a page costs the same however many exist."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from taskmill.store.connection import Command, Connection
from taskmill.store.records import Objective, State
from taskmill_planner.text.strings import folded, unaccented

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


class Listed(NamedTuple):
    id: str
    state: State
    rank: float

    @property
    def created_at(self) -> float:
        return self.rank % _AHEAD_S


class Found(NamedTuple):
    ids: list[str]  # those of one page
    counts: dict[State, int]  # of all that match the search


class Listing:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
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
        # A chat turn is indexed only while it needs a person, for `waiting_turns`.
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

    def waiting_turns(self) -> list[str]:
        """Return the ids of the follow-ups that need a person. They aren't objectives in a list."""
        ahead = self._redis.zrevrangebyscore(self._key("listed"), "+inf", _AHEAD_S)
        pipeline = self._redis.pipeline(transaction=False)
        for name in ahead:
            pipeline.zscore(self._key("created"), name)
        created = zip(ahead, pipeline.execute(), strict=True)
        return [name.decode() for name, at in created if at is None]

    def page(
        self,
        state: State | None,
        search: str,
        offset: int,
        limit: int,
        abandoned: Sequence[str],
        *,
        by_age_alone: bool = False,
    ) -> Found:
        """Return one page of objectives: those that need a person, then the rest, newest first.

        The `abandoned` are stored as queued or running, but are listed as paused.
        """
        turns, end = self.waiting_turns(), offset + limit
        misplaced = self._look_up([*abandoned, *turns])
        moved = [
            Listed(one.id, State.PAUSED, one.created_at + _AHEAD_S)
            for one in misplaced
            if one.id not in turns
        ]
        skipped = {one.id for one in misplaced}
        if words := unaccented(search).split():
            stored = [one for some in State for one in self._matching(some, words)]
            matched = {one.id for one in stored}
            found = [one for one in stored if one.id not in skipped]
            found += [one for one in moved if one.id in matched]
            counts = Counter(one.state for one in found)
        else:
            stored = self._first([state] if state else list(State), end + len(skipped))
            found = [*(one for one in stored if one.id not in skipped), *moved]
            counts = self._sizes()
            counts.subtract(one.state for one in misplaced)
            counts[State.PAUSED] += len(moved)
        found = [one for one in found if state in (None, one.state)]
        found.sort(key=lambda one: (one.created_at if by_age_alone else one.rank, one.id))
        return Found([one.id for one in found[::-1][offset:end]], {s: counts[s] for s in State})

    def _sizes(self) -> Counter[State]:
        pipeline = self._redis.pipeline(transaction=False)
        for state in State:
            pipeline.zcard(self._key("listed", state))
        return Counter(dict(zip(State, pipeline.execute(), strict=True)))

    def _look_up(self, ids: Sequence[str]) -> list[Listed]:
        """Return those of these objectives that are indexed as unfinished."""
        places = [(name, s) for name in dict.fromkeys(ids) for s in State if not s.finished]
        pipeline = self._redis.pipeline(transaction=False)
        for name, state in places:
            pipeline.zscore(self._key("listed", state), name)
        ranks = zip(places, pipeline.execute(), strict=True)
        return [Listed(*place, rank) for place, rank in ranks if rank]

    def _first(self, states: list[State], most: int) -> list[Listed]:
        """Return each state's newest objectives: `most` that need a person, and `most` others."""
        bands = [(s, *band) for s in states for band in (("+inf", _AHEAD_S), (_AHEAD_S - 1, 0))]
        pipeline = self._redis.pipeline(transaction=False)
        for state, top, bottom in bands:
            key = self._key("listed", state)
            pipeline.zrevrangebyscore(key, top, bottom, 0, most, withscores=True)
        return [
            Listed(name.decode(), state, rank)
            for (state, _, _), ranked in zip(bands, pipeline.execute(), strict=True)
            for name, rank in ranked
        ]

    def _matching(self, state: State, words: list[str]) -> Iterator[Listed]:
        keys = [self._key("listed", state), self._key("texts")]
        for first in count(0, _SEARCHED_AT_ONCE):
            last = first + _SEARCHED_AT_ONCE - 1
            if not (joined := self._connection.run("texts", keys, first=first, last=last)):
                return
            fields = unaccented(joined.decode()).split("\0")
            for name, rank, text in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
                if all(word in text or word in name for word in words):
                    yield Listed(name, state, float(rank))

    def _range(self, key: str, offset: int, limit: int) -> list[str]:
        return [name.decode() for name in self._redis.zrevrange(key, offset, offset + limit - 1)]
