"""This module divides a long list into pages."""

from collections.abc import Sequence
from typing import Annotated, Generic, NamedTuple, TypeVar

from fastapi import Query

T = TypeVar("T")
PAGE_SIZE = 25
Offset = Annotated[int, Query(ge=0, le=10**7)]


class Page(NamedTuple, Generic[T]):
    shown: Sequence[T]
    offset: int
    total: int
    size: int = PAGE_SIZE


def page_of(items: Sequence[T], offset: int) -> Page[T]:
    """Return the page that starts at `offset`, or the last page if the list ends before that."""
    if offset >= len(items):
        offset = max(0, len(items) - 1) // PAGE_SIZE * PAGE_SIZE
    return Page(items[offset : offset + PAGE_SIZE], offset, len(items))
