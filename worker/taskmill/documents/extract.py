"""This module defines `Extract`, which holds what a reader gets out of a file.

An extract has no file name, because the same bytes may have several.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import Field, SkipValidation

from taskmill.documents.table import Table
from taskmill_planner.types import Passage, Value


class Listed(NamedTuple):
    """A table's column names and cells as they are written. A long table has no rows here."""

    names: Sequence[str]
    rows: dict[int, tuple[str, ...]]  # keyed by row number
    header_width: int  # 0 if the table has no header


class PagePicture(Value):
    """A page that shows more than its text tells, so that a model should see it."""

    page: int
    kind: Literal["scan", "chart", "form", "layout"]  # a chart may be any picture with content
    problem: str = ""  # the one of the extract's problems that seeing the page mends


class Extract(Value):
    passages: tuple[Passage, ...] = ()
    tables: tuple[Table, ...] = ()
    parquet: tuple[bytes, ...] = Field(default=(), exclude=True)  # one for each table
    # One for each table.
    listed: SkipValidation[tuple[Listed, ...]] = Field(default=(), exclude=True)
    problems: tuple[str, ...] = ()  # why the file, or a part of it, wasn't read
    assumptions: tuple[str, ...] = ()  # what had to be guessed in order to read the file
    pages: int = 0  # of a PDF
    unread_pages: int = 0
    pictures: tuple[PagePicture, ...] = ()
    lacks_ocr: bool = False  # whether a worker that has OCR would read more

    def within(self, place: str) -> "Extract":
        """Return this extract relabelled as a part of a larger file.

        `place` names the part, such as "attachment a.pdf" or "slide 3". Pages, boxes and pictures
        are dropped, as they would be taken for those of the larger file.
        """

        def inside(location: str) -> str:
            return ", ".join(filter(None, [place, location]))

        passages = (
            p.model_copy(update={"location": inside(p.location), "page": 0, "boxes": ""})
            for p in self.passages
        )
        charts = [picture.page for picture in self.pictures if picture.kind == "chart"]
        unread = [f"a chart or picture on page {page} wasn't read" for page in charts]
        if self.pictures and not (self.passages or self.problems or unread):
            unread = ["it holds no text"]
        tables = (t.model_copy(update={"sheet": inside(t.sheet)}) for t in self.tables)
        changes = {
            "passages": tuple(passages),
            "tables": tuple(tables),
            "problems": tuple(f"{place}: {problem}" for problem in (*self.problems, *unread)),
            "pictures": (),
            "assumptions": tuple(f"{place}: {guess}" for guess in self.assumptions),
        }
        return self.model_copy(update=changes)

    def dated(self, published: str) -> "Extract":
        passages = tuple(p.model_copy(update={"published": published}) for p in self.passages)
        return self.model_copy(update={"passages": passages})


def assuming(encoding: str) -> Extract:
    guess = f"it was read as {encoding}; if that is wrong, name its encoding with --encoding"
    return Extract(assumptions=(guess,) if encoding else ())


def joined(parts: Iterable[Extract]) -> Extract:
    parts = list(parts)
    return Extract(
        passages=tuple(passage for part in parts for passage in part.passages),
        tables=tuple(table for part in parts for table in part.tables),
        parquet=tuple(data for part in parts for data in part.parquet),
        listed=tuple(listed for part in parts for listed in part.listed),
        problems=tuple(problem for part in parts for problem in part.problems),
        assumptions=tuple(guess for part in parts for guess in part.assumptions),
        pages=sum(part.pages for part in parts),
        pictures=tuple(picture for part in parts for picture in part.pictures),
        unread_pages=sum(part.unread_pages for part in parts),
        lacks_ocr=any(part.lacks_ocr for part in parts),
    )
