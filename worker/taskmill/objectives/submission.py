"""Check what a caller asks for, and turn it into an objective's record."""

import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from taskmill.documents.sources import Gathered, Upload, gather, paths_named_in
from taskmill.engine import transitions
from taskmill.local import weights
from taskmill.models import catalog
from taskmill.objectives import table_options, upload_check
from taskmill.objectives.column_options import given_columns, require_sound
from taskmill.objectives.spec import BudgetSpec, ObjectiveSpec, listed
from taskmill.store import Store
from taskmill.store.documents import digest_of
from taskmill.store.objectives import new_id
from taskmill.store.records import (
    BUILT_IN_TOOLS,
    FIND,
    Budget,
    ModelRef,
    Objective,
    Origin,
    index_tool_name,
)
from taskmill.store.rows import Subject, file_subjects
from taskmill_config.errors import TaskmillError, UsageError, concerning
from taskmill_config.loading import override
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import clean

log = logging.getLogger("taskmill")


LONGEST_OBJECTIVE = 10_000  # characters
_DEFAULT_MAX_COST = 1.0
_DEFAULT_MAX_PARALLEL = 4
_MOST_WARNINGS = 5


class RerunSource(NamedTuple):
    """What a new objective takes over from the one that is run again."""

    earlier: Objective | None
    table: table_options.PreviousTable | None
    sources: Gathered | None = None  # unless the options name others
    origin: Origin | None = None
    keeps_its_list: bool = False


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
        require_known(options, ObjectiveSpec)
        if llm is not None and options.get("model"):
            raise UsageError("Give either model= or llm=, not both.")
        given = {name: options.get(name) for name in ("model", *Budget.model_fields)}
        unset = [
            n
            for n in Budget.model_fields
            if given[n] is None and n not in settings.model_fields_set
        ]
        self._settings = settings = override(settings, **given)
        columns = given_columns(listed(options.get("column")), options.get("columns"))
        self._table = table_options.wanted_table(
            options.get("each"), columns, options.get("sample")
        )
        self._again = again
        self._sources, origin = _gathered(settings, options, again)
        self._indexes = list(dict.fromkeys(name.lower() for name in listed(options.get("index"))))
        is_private = self.has_documents or bool(again and again.keeps_its_list)
        self._entries = self._take_list()
        if self._table and not is_private:
            with concerning("docs"):
                raise UsageError(
                    "A table has a row for each document. Give some with --docs or --index."
                )
        if self._sources:
            self._manifest = self._sources.manifest()
            _warn_of_unread(self._manifest.unread)
        if llm is None:
            self.model = catalog.choose(settings)
            _warn_if_uncapped(self.model, settings)
        else:
            self.model = catalog.given_in_python(llm, settings)
        self.budget = _budget(settings, self.model)
        others = [*tool_names, *map(index_tool_name, self._indexes)]
        web = options.get("web")
        if web is None:  # off beside private material, so that its text doesn't leak into queries
            web = not is_private
        self._fields: dict[str, Any] = {
            "web": web,
            "origin": origin.model_copy(update={"unset": tuple(unset)}),
            "check_claims": settings.check_claims,
            "check_model": _judge(settings, self.budget),
            "tool_sources": settings.tool_sources,
            "review_plan": bool(options.get("review_plan")),
            "approve": _tools_named(listed(options.get("approve")), others, settings),
            "notify": list(dict.fromkeys(listed(options.get("notify")))),
            "since": again.earlier.id if again and again.earlier else None,
            "python_llm": llm is not None,
            "python_tools": list(tool_names),
        }
        if self._entries and not (self.has_documents or self._fields["web"]):
            log.warning("Each row has only its own entry to go by. For more, add --web or --docs.")

    @concerning("docs")
    def _take_list(self) -> list[Subject]:
        """The entries that --each row works down. Their file is no source for them."""
        if not self._table or self._table.each != "row":
            return []
        if self._again and self._again.table and self._again.keeps_its_list:
            entries = [s.model_copy(update={"known": {}}) for s, _ in self._again.table.rows]
        else:
            entries = table_options.take_list(self._sources)
        require_sound(self._table.columns, list(entries[0].entry or ()))
        if self._sources and not self._sources.documents:
            self._sources = None
        return entries

    @property
    def needs_the_embedder(self) -> bool:
        """A file that is read whole is never embedded."""
        return self.has_documents and not (self._table and self._table.each == "file")

    @property
    def has_documents(self) -> bool:
        return bool(self._sources or self._indexes)

    @property
    def uses_the_web(self) -> bool:
        return bool(self._fields["web"])

    @property
    def choices(self) -> dict[str, Any]:
        """The options that the submitter's settings have decided."""
        limits = {
            name: value for name, value in self.budget if name not in self._fields["origin"].unset
        }
        return limits | {"model": self.model.name}

    def require_readable(self, *, every_one: bool) -> None:
        """Refuse, before anything is stored, if no file can be read, or not `every_one`."""
        if self._sources:
            upload_check.require_readable(self._sources, every_one=every_one)

    def collections(self, store: Store) -> list[str]:
        own = [digest_of(self._manifest)] if self._sources else []
        return [*own, *(store.indexes.get(name).collection for name in self._indexes)]

    def describe_model(self) -> str:
        return catalog.describe(self.model.name, self._settings)

    def hint(self, text: str) -> None:
        if not self.has_documents and (paths := paths_named_in(text)):
            log.warning(
                "The objective names %s. To let Taskmill read it, add --docs %s", *paths[:1] * 2
            )

    def check_names(self, store: Store) -> None:
        """Those of its indexes and targets."""
        with concerning("index"):
            for name in self._indexes:
                store.indexes.get(name)
        self._check_targets(store)

    @concerning("notify")
    def _check_targets(self, store: Store) -> None:
        if targets := self._fields["notify"]:
            offered = [name for offer in store.queues.offers() for name in offer.targets]
            known = sorted({*self._settings.notify, *offered})
            if unknown := [name for name in targets if name not in known]:
                name = "that" if "/" in str(unknown[0]) else repr(unknown[0])  # a URL is a secret
                raise UsageError(
                    f"There is no target {name}. --notify takes a name from the setting notify, "
                    f"here or on a live worker: {', '.join(known) or 'there are none'}."
                )

    def create(
        self,
        store: Store,
        text: str,
        queue: str,
        objective_id: str | None = None,
        commit: Callable[[Objective], None] | None = None,
    ) -> str:
        objective = Objective(
            id=objective_id or new_id(),
            text=text,
            created_at=time.time(),
            model=self.model,
            budget=self.budget,
            queue=queue,
            **self._fields,
        )
        if commit is None:  # a firing goes ahead though no worker has its target just now
            self.check_names(store)
        subjects = self._subjects(store)
        if self._table:
            objective.table = table_options.laid_out(
                self._table, subjects, reviewed=objective.review_plan
            )
            objective.budget = table_options.grown(
                self.budget, objective.table, self._fields["origin"].unset
            )
            log.info("%s", table_options.described(objective.table, objective.budget))
        try:
            self._store(store, objective, subjects)
            (commit or store.objectives.create)(objective)
        except BaseException:  # Ctrl-C too
            own = [digest_of(self._manifest)] if self._sources else []
            with suppress(TaskmillError), store.connection.explained():
                store.abandon(objective.id, [*own, *objective.collections])
            raise
        return objective.id

    def _store(self, store: Store, objective: Objective, subjects: list[Subject]) -> None:
        for name in self._indexes:
            objective.indexes.append(store.indexes.pin(name, objective.id))
        if sources := self._sources:
            objective.unread = list(self._manifest.unread[:_MOST_WARNINGS])
            read = sources.data.__getitem__
            objective.collection = store.documents.pin(self._manifest, objective.id, read)
            objective.unread_batches = (
                len(self._manifest.batch_ends) if self.needs_the_embedder else 0
            )
        store.rows.lay_out(objective.id, self._with_known_cells(subjects, objective))
        transitions.schedule(objective)

    def _subjects(self, store: Store) -> list[Subject]:
        if not self._table or self._entries:
            return self._entries
        collections = [store.indexes.get(name).collection for name in self._indexes]
        own = [self._manifest] if self._sources else []
        return file_subjects([*own, *map(store.documents.manifest, collections)])

    def _with_known_cells(self, subjects: list[Subject], new: Objective) -> list[Subject]:
        """A file's cells rest on it and the model; an entry's, on all of the sources too."""
        if not (self._again and self._again.table and (old := self._again.earlier) and new.table):
            return subjects
        has_other_sources = (old.collections, old.web) != (new.collections, new.web)
        if old.model.name != new.model.name or (self._entries and has_other_sources):
            return subjects
        return table_options.with_known_cells(subjects, new.table.columns, self._again.table)


@concerning("docs")
def _gathered(
    settings: Settings, options: ObjectiveSpec, again: RerunSource | None
) -> tuple[Gathered | None, Origin]:
    docs, encoding = listed(options.get("docs")), options.get("encoding")
    if docs:
        has_uploads = any(isinstance(source, Upload) for source in docs)
        places = () if has_uploads else tuple(clean(os.fspath(source)) for source in docs)
        origin = Origin(folder=clean(str(Path.cwd())), docs=places, encoding=encoding)
        return gather(docs, settings, encoding), origin
    if again and again.origin:
        return again.sources, again.origin
    if encoding is not None:
        mend = "An index takes its own, in `taskmill index add`."
        raise UsageError(f"--encoding is for the files of --docs, and there are none. {mend}")
    return None, Origin()


def checked_text(
    text: str | None, what: str = "objective", longest: int = LONGEST_OBJECTIVE
) -> str:
    with concerning(what):
        if not isinstance(text, str) or not (text := clean(text).strip("\ufeff").strip()):
            raise UsageError(f"The {what} is empty. Say in a sentence or two what you want.")
        if len(text) > longest:
            mend = "Shorten it; long material belongs in a file, given with --docs."
            raise UsageError(f"The {what} is over {longest:,} characters long. {mend}")
    return text


def raised(objective: Objective, settings: Settings, options: BudgetSpec) -> Budget:
    """The objective's budget, with the options as new totals."""
    require_known(options, BudgetSpec)
    checked = override(settings, **options)
    given = {name: getattr(checked, name) for name, value in options.items() if value is not None}
    if "max_cost" in given:
        _require_price(objective.model)
    return objective.budget.model_copy(update=given)


def require_known(options: Mapping[str, object], kind: type) -> None:
    if unknown := options.keys() - kind.__annotations__.keys():
        known = ", ".join(kind.__annotations__)
        raise UsageError(f"There is no option {min(unknown)} here. The options are {known}.")


def _budget(settings: Settings, model: ModelRef) -> Budget:
    if settings.max_cost is not None:
        _require_price(model)
    one_slot = weights.is_self_hosted(model.name)
    return Budget(
        max_iterations=settings.max_iterations,
        max_tokens=settings.max_tokens,
        max_cost=settings.max_cost or (_DEFAULT_MAX_COST if model.price else None),
        max_time=settings.max_time,
        max_parallel=settings.max_parallel or (1 if one_slot else _DEFAULT_MAX_PARALLEL),
    )


def _judge(settings: Settings, budget: Budget) -> ModelRef | None:
    if not settings.check_model or settings.check_claims == "code":
        return None
    judge = catalog.choose(settings, settings.check_model)
    if budget.max_cost is not None and not weights.is_self_hosted(judge.name):
        _require_price(judge)
    return judge


def _warn_if_uncapped(model: ModelRef, settings: Settings) -> None:
    if model.price is None and catalog.should_have_a_price(model.name, settings):
        mend = "For one, set TASKMILL_INPUT_PRICE and TASKMILL_OUTPUT_PRICE."
        log.warning("The price of %s is unknown, so there is no dollar cap. %s", model.name, mend)


@concerning("max_cost")
def _require_price(model: ModelRef) -> None:
    if model.price is None:
        raise UsageError(
            f"--max-cost can't be kept, as the price of {model.name} is unknown. Submit with "
            "TASKMILL_INPUT_PRICE and TASKMILL_OUTPUT_PRICE set to dollars a million tokens, or "
            "use --max-tokens."
        )


@concerning("approve")
def _tools_named(names: list[str], others: Sequence[str], settings: Settings) -> list[str]:
    """A misspelt name must not let a tool run unasked. Only a worker knows those that it loads."""
    known = {name.lower(): name for name in (*BUILT_IN_TOOLS, FIND, *others)}
    unknown = [name for name in names if name.lower() not in known]
    if unknown and not settings.tool_sources:
        tools = ", ".join(known.values())
        raise UsageError(f"There is no tool {unknown[0]} to approve. The tools are {tools}.")
    return [known.get(name.lower(), name) for name in names]


def _warn_of_unread(unread: Sequence[str]) -> None:
    for problem in unread[:_MOST_WARNINGS]:
        log.warning("Not read: %s", problem)
    if len(unread) > _MOST_WARNINGS:
        log.warning("Not read: %d more, which the report will name.", len(unread) - _MOST_WARNINGS)
