"""This module checks what a caller asks for, and turns it into an objective's record."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from taskmill.documents.gathered import Gathered
from taskmill.documents.sources import Upload, gather, paths_named_in
from taskmill.engine.scheduling import schedule
from taskmill.local import weights
from taskmill.models import catalog
from taskmill.objectives import checks, estimates, table_options, upload_check
from taskmill.objectives.column_options import given_columns, require_sound
from taskmill.objectives.reuse import reusable
from taskmill.objectives.spec import ObjectiveSpec, given_options
from taskmill.retrieval.file_names import files_of, references_of
from taskmill.store import Store
from taskmill.store.documents import digest_of
from taskmill.store.manifest import Unread
from taskmill.store.objectives import new_id
from taskmill.store.records import Budget, Meter, Objective, index_tool_name
from taskmill.store.rows import Subject
from taskmill.tables import limits, sizes
from taskmill.tables.subjects import PreviousTable, bare, document_subjects, lay_out
from taskmill_config.errors import Command, Flag, UsageError, concerning
from taskmill_config.loading import override
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import clean
from taskmill_planner.types import RowSource, TablePlan

log = logging.getLogger("taskmill")

_MOST_WARNINGS = 5


class RerunSource(NamedTuple):
    """What a new objective takes over from the one that is run again."""

    earlier: Objective | None
    table: PreviousTable | None
    folder: str | None = None  # if set, the documents are gathered already, from this folder
    sources: Gathered | None = None
    keeps_its_list: bool = False
    stale: Sequence[str] = ()  # the sources that are replaced by their stored copies
    reviewed: Objective | None = None  # whose reviews carry over, though nothing else does


class Submission:
    """Options that have been checked once, and can be used for any number of objectives."""

    def __init__(
        self,
        settings: Settings,
        options: ObjectiveSpec,
        llm: object = None,
        tool_names: Sequence[str] = (),
        again: RerunSource | None = None,
    ) -> None:
        self._spec = spec = given_options(options)
        if llm is not None and spec.get("model"):
            raise UsageError("Give either model= or llm=, not both.")
        self._rerun = again or RerunSource(None, None)
        self._python_llm, self._tool_names = llm is not None, list(tool_names)
        given = {name: spec.get(name) for name in ("model", *Budget.model_fields)}
        chosen = settings.model_fields_set | spec.keys()
        self._settings = settings = override(settings, **given)
        columns = given_columns(spec.pop("column", ()), spec.pop("columns", None))
        earlier = self._rerun.table.plan if self._rerun.table else None
        table = table_options.wanted_table(spec.get("each"), columns, spec.get("sample"), earlier)
        if table and spec.get("clarify") and not self._rerun.earlier:
            table_options.refuse_a_question()
        self._folder, self._sources = self._gathered()
        spec["index"] = list(dict.fromkeys(name.lower() for name in spec.get("index", ())))
        self._is_private = self.has_documents or self._rerun.keeps_its_list
        self._table = table and self._with_its_rows(table)
        self._entries = self._take_list()
        self._stored: str | None = None  # its collection, once an objective has been made
        if self._sources:
            _warn_of_unread(list(dict.fromkeys(self._sources.unread)))
        if llm is None:
            self.model = catalog.choose(settings)
            spec["model"] = self.model.name
        else:
            self.model = catalog.given_in_python(llm, settings)
        checks.warn_of_unknowns(self.model, settings, is_given=llm is not None)
        if self._table and llm is None and not settings.row_model:
            has_references = bool(self._sources and self._sources.references)
            table_options.require_a_strong_model(
                self._table, spec | {"reference": has_references}, settings
            )
        self.budget = checks.budget_of(settings, self.model)
        self._judge = checks.judge_of(settings, self.budget)
        self._row_model = checks.row_model_of(settings, self.budget)
        self._own_tools = [*tool_names, *map(index_tool_name, spec["index"])]
        spec |= {name: value for name, value in self.budget if name in chosen}
        spec["approve"] = checks.tools_named(spec.get("approve", ()), self._own_tools, settings)
        spec["notify"] = list(dict.fromkeys(spec.get("notify", ())))
        if self._entries and not (self.has_documents or spec.get("web") or spec.get("from_")):
            log.warning("Each row has only its own entry to go by. For more, add --web or --docs.")

    @concerning("docs")
    def _gathered(self) -> tuple[str, Gathered | None]:
        """Return the folder that relative paths start from, and the gathered documents, if any.

        The spec keeps where the documents came from, unless some were uploads.
        """
        docs, encoding = self._spec.get("docs", ()), self._spec.get("encoding")
        references = self._spec.get("reference", ())
        if self._rerun.folder is not None:
            return self._rerun.folder, self._rerun.sources
        if references and not (docs or self._spec.get("index")):
            why = " is read beside each row's documents. Give those with "
            raise UsageError(Flag("reference"), why, Flag("docs"), " or ", Flag("index"), ".")
        if docs or references:
            has_uploads = any(isinstance(source, Upload) for source in (*docs, *references))
            for name, given in (("docs", docs), ("reference", references)):
                self._spec[name] = [clean(os.fspath(source)) for source in given if not has_uploads]
            return clean(str(Path.cwd())), gather(
                docs, self._settings, encoding, Path(), references
            )
        if encoding is not None:
            said = Flag("encoding"), " is for the files of ", Flag("docs"), ", and there are none."
            raise UsageError(*said, Command("An index takes its own, in `taskmill index add`."))
        return "", None

    @concerning("docs")
    def _with_its_rows(self, table: TablePlan) -> TablePlan:
        """Settle where a table's rows come from. With --from alone, the model will choose."""
        spec, rows = self._spec, table.rows
        if rows is None and (self._is_private or not spec.get("from_")):
            rows = RowSource.FILES if self._is_private else RowSource.FOUND
        if rows in table_options.EACH.values() and not self._is_private:
            mend = "Give some with ", Flag("docs"), " or ", Flag("index"), "."
            raise UsageError("This table has a row for each document. ", *mend)
        if rows is RowSource.FOUND and spec.get("web") is False and not self._is_private:
            mend = (
                "Give documents with ",
                Flag("docs"),
                ", or let it find them with ",
                Flag("web"),
                ".",
            )
            raise UsageError("The table has nowhere to get its rows from. ", *mend)
        spec["each"] = next((n for n, source in table_options.EACH.items() if source is rows), None)
        spec["columns"] = [column.model_dump() for column in table.columns]
        return table.model_copy(update={"rows": rows})

    @concerning("docs")
    def _take_list(self) -> list[Subject]:
        """Return the entries of the list for --each row, and take its file out of the sources."""
        if not self._table or self._table.rows is not RowSource.LIST:
            return []
        if self._rerun.table and self._rerun.keeps_its_list:
            entries = [bare(found.subject) for found in self._rerun.table.rows]
        else:
            entries = table_options.take_list(self._sources)
        require_sound(self._table.columns, list(entries[0].entry or ()))
        if self._sources and not self._sources.documents:
            self._sources = None
        return entries

    @property
    def needs_the_embedder(self) -> bool:
        """Whether there are documents to embed. Files that are read whole need no embedding."""
        return self.has_documents and not (self._table and self._table.reads_documents)

    @property
    def has_documents(self) -> bool:
        return bool(self._sources or self._spec["index"])

    @property
    def choices(self) -> dict[str, Any]:
        """The model and the limits, which the submitter's settings may have decided."""
        return {n: v for n, v in self._spec.items() if n == "model" or n in Budget.model_fields}

    def uses_the_web(self, store: Store) -> bool:
        """Return whether the web is on.

        By default it is off beside private material, so that its text doesn't leak into queries.
        """
        if "web" in self._spec:
            return bool(self._spec["web"])
        earlier = checks.earlier_objectives(store, self._spec.get("from_", ()))
        return not self._is_private and all(map(_is_public, earlier))

    def require_readable(self, *, every_one: bool) -> None:
        """Raise a UsageError if no file can be read or, with `every_one`, if any can't."""
        if self._sources:
            shows = self._settings.page_images != "never" and not weights.is_local(self.model.name)
            upload_check.require_readable(self._sources, every_one=every_one, shows_pages=shows)

    def collections(self, store: Store) -> list[str]:
        """Return the collections that an objective made from it will pin."""
        own = [digest_of(self._sources.manifest())] if self._sources else []
        indexes = [store.indexes.get(name).collection for name in self._spec["index"]]
        earlier = checks.earlier_objectives(store, self._spec.get("from_", ()))
        return [*own, *indexes, *_quoted_by(earlier)]

    def describe_model(self) -> str:
        return catalog.describe(self.model.name, self._settings)

    def hint(self, text: str) -> None:
        if not self.has_documents and (paths := paths_named_in(text)):
            log.warning(
                "The objective names %s. To let Taskmill read it, add --docs %s", *paths[:1] * 2
            )

    def check_names(self, store: Store) -> None:
        """Refuse an index, an earlier objective, a target or a tool that doesn't exist."""
        with concerning("index"):
            for name in self._spec["index"]:
                store.indexes.get(name)
        checks.earlier_objectives(store, self._spec.get("from_", ()))
        checks.require_targets(store, self._settings, self._spec["notify"])
        checks.require_offered(store, self._settings, self._spec["approve"], self._own_tools)

    def create(
        self,
        store: Store,
        text: str,
        queue: str,
        objective_id: str | None = None,
        commit: Callable[[Objective], None] | None = None,
    ) -> str:
        if commit is None:  # a firing goes ahead though no worker has its target just now
            self.check_names(store)
        earlier = checks.earlier_objectives(store, self._spec.get("from_", ()))
        spec = self._spec | {"web": self.uses_the_web(store), "from_": [o.id for o in earlier]}
        objective = Objective(
            id=objective_id or new_id(),
            text=text,
            created_at=time.time(),
            model=self.model,
            budget=self.budget,
            spec={name: value for name, value in spec.items() if value not in (None, [])},
            folder=self._folder,
            queue=queue,
            check_claims=self._settings.check_claims,
            page_images=self._settings.page_images,
            check_model=self._judge,
            row_model=self._row_model,
            tool_sources=self._settings.tool_sources,
            python_llm=self._python_llm,
            python_tools=self._tool_names,
            borrowed=_quoted_by(earlier),
            stale_sources=list(self._rerun.stale),
            **_carried_over(self._rerun.earlier),
            **_in_the_series_of(self._rerun.earlier or self._rerun.reviewed),
        )
        if objective.first_run:
            objective.reviews_at_start = store.reviews.log(objective).length
        with store.submitting(objective.id) as announce:
            self._pin(store, objective, announce)
            if self._table:
                announce()
                self._add_table(store, objective, self._table)
            schedule(objective)
            (commit or store.objectives.create)(objective)
        return objective.id

    def _pin(self, store: Store, objective: Objective, announce: Callable[..., None]) -> None:
        for name in self._spec["index"]:
            objective.indexes.append(store.indexes.pin(name, objective.id))
            announce(objective.indexes[-1].collection)
        for collection in objective.borrowed:
            announce(collection)
            store.documents.share(collection, objective.id)
        if not self._sources:
            return
        if self._stored:
            announce(self._stored)
        if not (self._stored and store.documents.share(self._stored, objective.id)):
            self._stored = self._sources.store(store.documents, objective.id, announce)
        manifest, objective.collection = store.documents.manifest(self._stored), self._stored
        objective.unread = list(map(str, manifest.unread[:_MOST_WARNINGS]))
        objective.unread_batches = len(manifest.batch_ends) if self.needs_the_embedder else 0

    def _add_table(self, store: Store, objective: Objective, plan: TablePlan) -> None:
        """Make the table the first plan. It starts at once, unless it needs design or approval."""
        subjects = self._entries
        if plan.reads_documents:
            subjects = document_subjects(files_of(store.documents, objective), plan.rows)
            table_options.require_some(subjects, plan)
        table = table_options.first_task(objective.text, plan, subjects, self._spec.get("sample"))
        objective.tables[table.task.id] = table
        table.is_the_users = self._rerun.table is None or self._rerun.table.is_the_users
        old, earlier = self._rerun.earlier, self._rerun.table
        earlier = reusable(store, old, earlier, objective, plan) if old and earlier else None
        lay_out(store.rows, objective.id, table, subjects, earlier)
        if plan.reads_documents:
            references = references_of(store.documents, objective)
            table.row_size = sizes.of_the_rest(
                store, objective, table, references, sizes.AT_A_GLANCE
            )
        objective.budget = limits.grown(objective, table, table.count)
        if plan.is_designed and not objective.spec.get("review_plan"):
            objective.open, objective.round = [table.task], 1
        if subjects:
            log.info("%s", table_options.described(table, objective.budget))
        if whole := estimates.of_the_whole(objective, table, Meter()):
            log.info("From the files' sizes, it will take about %s.", estimates.in_words(whole))
        if shortfall := estimates.shortfall(objective, table, Meter()):
            log.warning("%s%s.", shortfall[0].upper(), shortfall[1:])


def _carried_over(old: Objective | None) -> dict[str, Any]:
    """Return what a rerun keeps beside its options: the user's notes and answer."""
    if old is None:
        return {}
    kept = old.model_dump(include={"notes", "question", "answer", "assumption"})
    return kept | {"since": old.id, "unused_notes": list(old.notes)}


def _in_the_series_of(old: Objective | None) -> dict[str, Any]:
    """Return the fields that give a new run the reviews of every run that was made before it."""
    if old is None or not (old.tables or old.first_run):
        return {}
    return {"first_run": old.series, "generation": max(old.generation + 1, time.time_ns() // 10**6)}


def _is_public(earlier: Objective) -> bool:
    has_a_list = any(table.plan.rows is RowSource.LIST for table in earlier.tables.values())
    return earlier.web and not (earlier.collections or earlier.borrowed or has_a_list)


def _quoted_by(earlier: Sequence[Objective]) -> list[str]:
    return list(dict.fromkeys(c for o in earlier for c in (*o.collections, *o.borrowed)))


def _warn_of_unread(unread: Sequence[Unread]) -> None:
    for problem in unread[:_MOST_WARNINGS]:
        log.warning("Not read: %s", problem)
    if len(unread) > _MOST_WARNINGS:
        log.warning("Not read: %d more, which the report will name.", len(unread) - _MOST_WARNINGS)
