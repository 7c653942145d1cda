"""Build the views of a finished objective directly, for tests of what is exported from them."""

import io
from datetime import UTC, datetime

from taskmill.exports import memo, sheets, workbook
from taskmill.service import views


def citation(n, quote, source="a.pdf", **fields):
    plain = {"verified": True, "location": "", "passage": quote}
    dates = {"published": None, "retrieved": None}
    return views.Citation(n=n, source=source, quote=quote, **plain | dates | fields)


def claim(text, citations, verdict="supported", reason=""):
    return views.Claim(text=text, citations=citations, verdict=verdict, reason=reason, file=None)


def result(report, citations=(), objective="Review them", **fields):
    plain = {
        "id": "abc",
        "language": "en",
        "files": [],
        "created_at": datetime(2026, 1, 2, tzinfo=UTC),
    }
    given = {"objective": objective, "report": report, "citations": list(citations)}
    return views.Result.model_construct(**plain | given | fields)


def cell(value, citations=(), **fields):
    state = "not_stated" if value is None else "found"
    plain = {"state": state, "reason": "", "coverage": "read"}
    return views.Cell(value=value, citations=list(citations), **plain | fields)


def row(source, cells, **fields):
    plain = {"task": "t1.1", "state": "done", "reason": None, "input": None}
    return views.Row(source=source, cells=cells, **plain | fields)


def table(columns, rows, **fields):
    """`columns` has each column's type, by its name."""
    plain = {"name": "results", "task": "t1", "condition": None, "search": None, "estimate": None}
    plain["counts"] = views.Counts(rows=len(rows), done=len(rows), failed=0, pending=0)
    listed = [views.Column(name=n, type=t, question=f"What {n}?") for n, t in columns.items()]
    return views.Table(columns=listed, rows=rows, **plain | fields)


def memo_of(found, shown=None, checks="", names=None):
    return memo.memo_of(found, found.objective, checks, shown, names or {})


def as_csv(shown, citations=()):
    sheets.write_csv(file := io.BytesIO(), shown, _cited(shown, citations))
    return file.getvalue().decode("utf-8-sig")


def as_workbook(shown, citations=(), names=None):
    file, documents = io.BytesIO(), shown.documents or []
    workbook.write_workbook(
        file, result(""), shown, _cited(shown, citations), documents, names or {}
    )
    return file.getvalue()


def _cited(shown, citations):
    by_number = {one.n: one for one in citations}
    return ((found, by_number) for found in shown.rows)
