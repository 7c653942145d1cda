"""This module stores and reads the entries of an objective's journal, whose bodies are blobs."""

import json
from collections.abc import Iterator

from pydantic_core import to_json

from taskmill.store.connection import Connection
from taskmill.store.records import Entry
from taskmill.store.storage import Storage

_AT_ONCE = 200


class Entries:
    def __init__(self, connection: Connection, storage: Storage) -> None:
        self._redis, self._key, self._storage = connection.redis, connection.key, storage

    def packed(self, objective_id: str, entry: Entry, *, is_paid_for: bool) -> str:
        """Return an entry as Redis is to hold it. A tool's arguments always stay in it."""
        changes: dict[str, object] = {}
        for field in ("input", "output") if entry.kind == "model" else ("output",):
            data = to_json(getattr(entry, field))
            if name := self._storage.put(objective_id, data, is_paid_for=is_paid_for):
                changes |= {field: None, f"{field}_blob": name}
        return entry.model_copy(update=changes).model_dump_json(exclude_defaults=True)

    def with_output(self, entry: Entry) -> Entry:
        return self._loaded(entry, "output")

    def whole(self, entry: Entry) -> Entry:
        return self._loaded(self._loaded(entry, "input"), "output")

    def each(self, objective_id: str, first: int = 0, end: int | None = None) -> Iterator[Entry]:
        """Yield a stretch of the journal, without the bodies that are in blobs."""
        return map(Entry.model_validate_json, self._stored(objective_id, first, end))

    def tool_calls(self, objective_id: str) -> Iterator[Entry]:
        """Yield the calls to tools, without the outputs that are in blobs."""
        likely = (stored for stored in self._stored(objective_id) if b'"kind":"tool"' in stored)
        return (entry for entry in map(Entry.model_validate_json, likely) if entry.kind == "tool")

    def count(self, objective_id: str) -> int:
        return int(self._redis.llen(self._key("journal", objective_id)))

    def _stored(self, objective_id: str, first: int = 0, end: int | None = None) -> Iterator[bytes]:
        key, end = self._key("journal", objective_id), end or self.count(objective_id)
        for start in range(first, end, _AT_ONCE):
            yield from self._redis.lrange(key, start, min(start + _AT_ONCE, end) - 1)

    def _loaded(self, entry: Entry, field: str) -> Entry:
        if not (name := getattr(entry, f"{field}_blob")):
            return entry
        body = json.loads(self._storage.get(name))
        return entry.model_copy(update={field: body, f"{field}_blob": ""})
