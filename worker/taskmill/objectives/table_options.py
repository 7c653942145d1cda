"""This module turns the options that ask for a table into an objective's first task."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from taskmill.documents import kinds
from taskmill.documents.extract import Listed
from taskmill.documents.gathered import Gathered
from taskmill.documents.table import Table
from taskmill.local import weights
from taskmill.objectives.column_options import require_sound
from taskmill.store.records import Budget, TableState
from taskmill.store.rows import MOST_ROWS, Subject
from taskmill_config.durations import format_duration
from taskmill_config.errors import Flag, UsageError, concerning
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Column, RowSource, TablePlan, Task

log = logging.getLogger("taskmill")

EACH = {
    "file": RowSource.FILES,
    "folder": RowSource.FOLDERS,
    "record": RowSource.RECORDS,
    "row": RowSource.LIST,
}
_TABULAR = ("delimited", "workbook", "records")
_TASK_ID = "t1"


def wanted_table(
    each: Any, columns: Sequence[Column], sample: Any, earlier: TablePlan | None
) -> TablePlan | None:
    """Return the table that the options ask for, before its rows are listed.

    A table that is run again keeps the rest of its design, such as its name and its condition.
    """
    if each is not None and each not in list(EACH):
        with concerning("each"):
            raise UsageError(
                Flag("each"), f" takes file, folder, record or row, not {str(each)[:40]!r}."
            )
    is_wanted = each is not None or bool(columns)
    with concerning("sample"):
        if sample is not None and not is_wanted:
            mend = "Add ", Flag("each"), " or ", Flag("column"), "."
            raise UsageError(Flag("sample"), " tries some rows of a table. ", *mend)
        if sample is not None and (type(sample) is not int or sample < 1):
            raise UsageError(Flag("sample"), " takes a number of rows, from 1 on.")
    if not is_wanted:
        return None
    require_sound(columns, ())
    if earlier is None or (each and EACH[each] is not earlier.rows):
        return TablePlan(rows=EACH.get(each), columns=tuple(columns))
    keeps_it = bool(columns) and (columns[0].name, columns[0].type) == (earlier.condition, "bool")
    changes = {"columns": tuple(columns), "condition": earlier.condition if keeps_it else ""}
    return earlier.model_copy(update=changes)


@concerning("clarify")
def refuse_a_question() -> NoReturn:
    """Refuse --clarify for a table that the options ask for, as no plan is made that could ask."""
    raise UsageError(
        *(Flag("clarify"), " asks a question before it plans, and ", Flag("column"), " or "),
        *(Flag("each"), " is the plan already. Leave it out, or use ", Flag("review_plan"), "."),
    )


def take_list(sources: Gathered | None) -> list[Subject]:
    """Return the entries of the one table among the sources, and take its file out of them."""
    from taskmill.documents.entries import entries_of
    from taskmill.documents.readers import read_files

    found: list[tuple[str, Table, Listed]] = []
    problems = []
    for name, digest in list(sources.documents.items()) if sources else ():
        suffix = kinds.parsed(digest).suffix
        is_tabular = kinds.KINDS[suffix].reader in _TABULAR
        if sources and is_tabular and len(found) < 2 and name not in sources.references:
            (extract,) = read_files([sources.file(digest)])
            found += [(name, *pair) for pair in zip(extract.tables, extract.listed, strict=True)]
            problems += [f" {name}: {problem}." for problem in extract.problems]
    if not sources or not found:
        said = f" needs a table to work down.{''.join(problems[:3])}"
        mend = " Give one CSV file, spreadsheet or JSON list with ", Flag("docs"), "."
        raise UsageError(Flag("each", "row"), said, *mend)
    if len(found) > 1:
        names = " and ".join(f"{name} {table.sheet}".strip() for name, table, _ in found[:2])
        raise UsageError(
            Flag("each", "row"),
            f" works down one table, and there are several: {names}. Give one with ",
            Flag("docs"),
            "; put any others into an index, and name that with ",
            Flag("index"),
            ".",
        )
    name, table, listed = found[0]
    require_few(table.rows)
    if listed.header_width and all(column.type == "VARCHAR" for column in table.columns):
        header = ", ".join(filter(None, listed.names))[:100]
        advice = "If that is an entry, put a header above it."
        log.warning('The first row of %s is taken for its header: "%s". %s', name, header, advice)
    del sources.documents[name]
    return [
        Subject(source=f"{name}, record {number}", entry=entry)
        for number, entry in enumerate(entries_of(listed), 1)
    ]


def require_a_strong_model(plan: TablePlan, spec: Mapping[str, Any], settings: Settings) -> None:
    """Refuse the options that the built-in model can't serve, as it only searches a document."""
    if not weights.is_local(spec.get("model", "")) or settings.prompts == "full":
        return
    wanted = [Flag("each", spec["each"])] * (plan.rows in (RowSource.FOLDERS, RowSource.RECORDS))
    for flag in [*wanted, *[Flag("reference")] * bool(spec.get("reference"))]:
        with concerning(flag.name):
            mend = "Set a larger one with ", Flag("model"), "."
            raise UsageError(flag, " needs a model that reads whole documents. ", *mend)


def require_some(subjects: Sequence[Subject], plan: TablePlan) -> None:
    if not subjects:
        raise UsageError("Every document is a reference, so the table would have no row.")
    if plan.rows is RowSource.FOLDERS and not any(subject.files for subject in subjects):
        with concerning("each"):
            said = Flag("each", "folder"), " makes a row of each subfolder, and there is none. "
            raise UsageError(*said, "Give the folder that holds them with ", Flag("docs"), ".")


def require_few(rows: int) -> None:
    if rows > MOST_ROWS:
        raise UsageError(f"That is {rows:,} rows, and a table has {MOST_ROWS:,} at most. Split it.")


def first_task(
    text: str, plan: TablePlan, subjects: Sequence[Subject], sample: int | None
) -> TableState:
    """Return the table as a task. One that has no subjects yet finds them in its first step."""
    require_few(len(subjects))
    if subjects and sample and sample >= len(subjects):
        sample = None
    return TableState(
        task=Task(id=_TASK_ID, title=one_line(text), criteria=(0,), table=plan),
        prefix=f"{_TASK_ID}.",
        count=len(subjects),
        is_divided=bool(subjects),
        kept=list(subjects[0].entry or ()) if subjects else [],
        sample=sample,
        spread=sample or 0,
    )


def described(table: TableState, budget: Budget) -> str:
    dollars = "" if budget.max_cost is None else f", ${budget.max_cost:g}"
    limits = f"{budget.max_iterations:,} tasks, {budget.max_tokens:,} tokens{dollars}"
    return f"{table.count:,} {table.unit}s. Limits: {limits}, {format_duration(budget.max_time)}."
