"""This module stores records that fall due by Redis's clock, for one worker at a time to handle."""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from taskmill.store.connection import Command, Connection, milliseconds
from taskmill.store.liveness import renewal_interval
from taskmill.store.steps import LeaseLost
from taskmill_config.errors import NotFound, ServiceError, SetupError

_AT_ONCE = 200


class Item(BaseModel):
    model_config = ConfigDict(extra="allow")  # so that an older worker keeps a newer one's fields

    name: str
    holder: str | None = None
    held_until: float = 0
    crashes: int = 0  # how many holders in a row never released it

    def due_at(self, now: float) -> float:
        raise NotImplementedError


T = TypeVar("T", bound=Item)
# A change takes the item and the time, and may return more writes for the same commit. It may be
# run more than once.
Change = Callable[[T, float], Iterable[Command] | None]


class Timers(Generic[T]):
    def __init__(self, connection: Connection, kind: str, model: type[T]) -> None:
        self._connection, self._kind, self._model = connection, kind, model
        self._redis, self._times = connection.redis, connection.key(f"{kind}s")

    def now(self) -> float:
        return milliseconds(self._redis.time()) / 1000

    def due(self, within_s: float = 0) -> list[T]:
        latest = self.now() + within_s
        return self._read(self._redis.zrangebyscore(self._times, "-inf", latest, 0, _AT_ONCE))

    def all(self, starting: str = "") -> list[T]:
        found = self._redis.zscan_iter(self._times, f"{starting}*", 1000)
        return self._read(sorted({name for name, _ in found}))

    def count(self) -> int:
        return int(self._redis.zcard(self._times))

    def get(self, name: str) -> T:
        for item in self._read([name.encode()]):
            return item
        raise self._gone(name)

    def add(self, item: T) -> bool:
        """Add the item and return True, or return False if one of that name exists."""
        return self._commit(item.name, "", self.writes(item, self.now()))

    def add_once(self, item: T, occasion: str, seconds: float) -> None:
        """Add the item, unless one was added for this occasion, which lasts for `seconds`."""
        key = self._connection.key(f"{self._kind}-occasion", occasion)

        def add(pipeline: Any) -> None:
            if not pipeline.exists(key):
                pipeline.multi()
                pipeline.set(key, 1, px=max(1, round(seconds * 1000)))
                for command in self.writes(item, self.now()):
                    pipeline.execute_command(*command)

        self._redis.transaction(add, key)

    def update(self, name: str, change: Change[T]) -> T:
        while True:
            record, write = self._redis.hmget(self._key(name), "record", "write")
            if record is None:
                raise self._gone(name)
            item, now = self._model.model_validate_json(record), self.now()
            more = list(change(item, now) or ())
            if self._commit(name, (write or b"").decode(), [*self.writes(item, now), *more]):
                return item

    def writes(self, item: T, now: float) -> list[Command]:
        due = item.held_until if item.holder else item.due_at(now)
        return [
            ("HSET", self._key(item.name), "record", item.model_dump_json()),
            ("ZADD", self._times, due, item.name),
        ]

    def removal(self, name: str) -> list[Command]:
        return [("DEL", self._key(name)), ("ZREM", self._times, name)]

    def remove(self, name: str) -> T:
        return self.update(name, lambda *_: self.removal(name))

    @contextmanager
    def leased(self, name: str, seconds: float) -> Iterator[tuple[T, Callable[[Change[T]], T]]]:
        """Lease an item, and yield it with a function that updates it.

        Taking the lease and updating both raise `LeaseLost` if another worker holds the item.
        """
        token, ended = secrets.token_hex(12), threading.Event()

        def take(item: T, now: float) -> None:
            if item.holder and (item.held_until > now or not self._connection.is_steady()):
                raise LeaseLost
            item.crashes = item.crashes + 1 if item.holder else 0
            item.holder, item.held_until = token, now + seconds

        def as_holder(change: Change[T], item: T, now: float) -> Iterable[Command] | None:
            if item.holder != token:
                raise LeaseLost
            item.held_until = now + seconds
            return change(item, now)

        def commit(change: Change[T]) -> T:
            return self.update(name, partial(as_holder, change))

        def renew() -> None:
            with suppress(LeaseLost, NotFound):
                while not ended.wait(renewal_interval(seconds)):
                    with suppress(ServiceError, SetupError), self._connection.explained():
                        commit(lambda *_: None)

        taken = self.update(name, take)
        threading.Thread(target=renew, daemon=True).start()
        try:
            yield taken, commit
        finally:
            ended.set()
            with suppress(LeaseLost, NotFound):
                commit(lambda item, _: setattr(item, "holder", None))

    def _key(self, name: str) -> str:
        return self._connection.key(self._kind, name)

    def _gone(self, name: str) -> NotFound:
        return NotFound(f"There is no {self._kind} {name!r}.")

    def _read(self, names: list[bytes]) -> list[T]:
        pipeline = self._redis.pipeline(transaction=False)
        for name in names:
            pipeline.hget(self._key(name.decode()), "record")
        return [self._model.model_validate_json(record) for record in pipeline.execute() if record]

    def _commit(self, name: str, after: str, commands: list[Command]) -> bool:
        verdict = self._connection.run(
            "commit",
            [self._key(name)] * 5,  # without a lease, the script ignores the step's keys
            write=secrets.token_hex(8),
            after=after,
            commands=[list(map(str, command)) for command in commands],
        )
        return bool(verdict == b"done")
