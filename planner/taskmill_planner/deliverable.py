"""This module defines what a run delivers: a report with its claims, citations and changes.

All of it is stored as JSON, so a field that is added needs a default.
"""

import hashlib
from enum import StrEnum

from pydantic import Field

from taskmill_planner.types import Box, CellValue, Passage, Quote, Value


class Citation(Value):
    """A quote with its source.

    `verified` says that the quote is in that source, not that the claim is right.
    """

    n: int
    source: str
    quote: str
    verified: bool
    location: str = ""
    passage: str = ""  # the text around the quote
    heading: str | None = None  # None if it was stored without a heading
    published: str | None = None
    retrieved: str | None = None
    page: int | None = None
    boxes: tuple[Box, ...] = ()
    document: str | None = None  # the digest of the stored file that it quotes
    query: str | None = None  # the SQL or program, if the quote is its output

    @staticmethod
    def of(number: int, quote: Quote, verified: bool) -> "Citation":
        return Citation(
            n=number,
            source=quote.passage.source,
            quote=quote.text,
            verified=verified,
            location=quote.location,
            passage=quote.passage.text,
            heading=quote.passage.heading,
            published=quote.passage.published or None,
            retrieved=quote.passage.retrieved or None,
            page=quote.page,
            boxes=quote.boxes,
            document=quote.passage.document or None,
            query=quote.passage.code or None,
        )

    def as_quote(self) -> Quote:
        """Return the quote again, so that a later version of the report can cite it."""
        start, lines = max(0, self.passage.find(self.quote)), []
        # The lines' true ends weren't stored, but any offset within the quote will do.
        for end, box in enumerate(self.boxes, start + 1):
            edges = (round(edge * 1000) for edge in (box.left, box.top, box.right, box.bottom))
            lines.append(",".join(map(str, (end, box.page, *edges))))
        passage = Passage(
            source=self.source,
            text=self.passage,
            location=self.location,
            published=self.published or "",
            retrieved=self.retrieved or "",
            document=self.document or "",
            code=self.query or "",
            page=self.page or 0,
            boxes=" ".join(lines),
        )
        return Quote(passage=passage, text=self.quote)


class Verdict(StrEnum):
    SUPPORTED = "supported"
    COMPUTED = "computed"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"
    UNCHECKED = "unchecked"


class Claim(Value):
    text: str
    citations: tuple[int, ...]
    verdict: Verdict
    reason: str
    file: str | None = None  # the written file that it stands in, if not in the report


class Change(Value):
    """A cell or a claim as it is in two runs. On the side that lacks it, it is None.

    If both sides are None, the change only names a file that was added or removed.
    """

    source: str
    column: str | None = None
    old: CellValue = None
    new: CellValue = None
    old_unit: str | None = None
    new_unit: str | None = None
    old_quotes: tuple[str, ...] = ()
    new_quotes: tuple[str, ...] = ()
    old_heading: str = ""  # above its quotes
    new_heading: str = ""
    unverified: bool = False  # the new side failed its check

    @property
    def fingerprint(self) -> tuple[str, str]:
        """Return a short digest of what changed, and one of its new value."""
        about = (self.source, self.column or self.old_quotes or self.new_quotes)
        became = (self.new, self.new_unit) if self.column else self.new_quotes
        first, second = (hashlib.sha256(repr(x).encode()).hexdigest()[:12] for x in (about, became))
        return first, second


class Changes(Value):
    since: str  # the earlier objective's id
    added: tuple[Change, ...] = ()
    removed: tuple[Change, ...] = ()
    changed: tuple[Change, ...] = ()
    not_compared: tuple[str, ...] = ()  # the sources and rows that this run couldn't read or answer
    partly_read: tuple[str, ...] = ()  # those of them that are new or edited, and were read in part

    @property
    def left_open(self) -> tuple[str, ...]:
        """Return the sources that weren't compared, and that a later run may yet compare."""
        new = {change.source for change in self.added if change.new is None}
        new.update(self.partly_read)
        return tuple(source for source in self.not_compared if source not in new)

    @property
    def all(self) -> tuple[Change, ...]:
        return (*self.changed, *self.added, *self.removed)


class Deliverable(Value):
    answer: str
    report: str
    body_end: int | None = None  # where the writer's text ends, and what code added begins
    checks: str = ""  # the last part of the report, which says how its claims fared
    short_names: dict[str, str] = Field(default_factory=dict)  # of the files it names, by path
    citations: tuple[Citation, ...] = ()
    claims: tuple[Claim, ...] = ()
    contradiction: str = ""  # why the quotes contradict the answer, if they do
    is_groundless: bool = False  # the answer failed its check, and so did every claim
    is_cut: bool = False  # the model stopped at its output limit, and couldn't go on
    texts: dict[str, str] = Field(default_factory=dict)  # written files as checked, by name
    language: str | None = None  # the objective's language
    changes: Changes | None = None
    reviews_seen: int = 0  # how long the log of reviews was when it was written
