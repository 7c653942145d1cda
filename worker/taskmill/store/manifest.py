"""This module defines the stored list of a collection's files."""

from taskmill_planner.types import Value


class Unread(Value):
    """A file that was left out."""

    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


class Manifest(Value):
    """A collection: each document's name and digest, and the files that were left out."""

    documents: tuple[tuple[str, str], ...]
    unread: tuple[Unread, ...] = ()
    retrieved: tuple[tuple[str, str], ...] = ()  # each URL among them, and the day it was fetched
    roots: tuple[str, ...] = ()  # the names of the folders and archives that the user gave
    references: tuple[str, ...] = ()  # the names of the documents that are no rows
    batch_ends: tuple[int, ...] = ()  # positions in `documents`; none if there is little to read

    @property
    def digests(self) -> list[str]:
        return [digest for _, digest in self.documents]

    def batch(self, number: int) -> list[str]:
        start = self.batch_ends[number - 1] if number else 0
        return [digest for _, digest in self.documents[start : self.batch_ends[number]]]
