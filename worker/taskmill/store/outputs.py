"""This module stores the files that an objective's tasks have written."""

import re

from taskmill.store.connection import Connection
from taskmill.store.storage import Storage

REPORT_FILE = "report.md"
SOURCES_FILE = "sources.md"
MAIN_TABLE = "table"  # the name of its files
TABLE_FORMS = (".csv", ".xlsx")
LARGEST_FILE_MB = 20
MOST_FILES = 50
_NAME = re.compile(r"\w[\w .()-]{0,79}\.(?:md|txt|csv|json|png)")


class BadOutput(Exception):
    """A file that can't be stored. The message is for the agent."""


class Outputs:
    def __init__(self, connection: Connection, storage: Storage) -> None:
        self._connection, self._storage = connection, storage
        self._redis, self._key = connection.redis, connection.key

    def put(self, objective_id: str, name: str, data: bytes) -> None:
        """Store a file. Its name has no folder in it, so that an export can't leave its folder."""
        if not _NAME.fullmatch(name):
            raise BadOutput("Give a plain file name that ends in .md, .txt, .csv, .json or .png.")
        if name.lower() == REPORT_FILE:
            raise BadOutput(f"{REPORT_FILE} is written at the end, from your answer. Just answer.")
        if len(data) > LARGEST_FILE_MB * 10**6:
            raise BadOutput(f"The file would be over {LARGEST_FILE_MB} MB.")
        keys = [self._key("objective", objective_id), self._key("outputs", objective_id)]
        stored = self._storage.packed(objective_id, data)
        if not self._connection.run("output", keys, stored, name=name, most=MOST_FILES):
            raise BadOutput(f"An objective can have {MOST_FILES} files at most.")

    def get(self, objective_id: str, name: str) -> bytes | None:
        stored = self._redis.hget(self._key("outputs", objective_id), name)
        return None if stored is None else self._storage.unpacked(stored)

    def names(self, objective_id: str) -> list[str]:
        return sorted(
            name.decode() for name in self._redis.hkeys(self._key("outputs", objective_id))
        )
