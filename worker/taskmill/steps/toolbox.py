"""This module gives a step its tools, and the documents, tables and findings that they read."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, zip_longest

from taskmill.engine.context import StepContext
from taskmill.engine.journal import Deferred
from taskmill.retrieval.collection import Collection
from taskmill.retrieval.embedding import Vectors
from taskmill.retrieval.file_names import File, files_of
from taskmill.retrieval.library import Busy
from taskmill.retrieval.memory import Memory
from taskmill.store.records import Objective, StepKind
from taskmill.store.reviews import Log
from taskmill.tables.outdated_findings import without_table_evidence
from taskmill.tables.reviews import corrections_since
from taskmill.tables.rows import StoredRows, file_stem
from taskmill.tables.sql_view import SqlView, views_of
from taskmill.tools import selection
from taskmill.tools.context import ToolContext
from taskmill.tools.fetch import FETCH, whole_page_tool
from taskmill.tools.files import MOST_LISTED, writing_tool
from taskmill.tools.search import SEARCH, Recall
from taskmill.tools.selection import OfferedTools, Reach
from taskmill.tools.todo import TODO
from taskmill.tools.uploads import Uploads
from taskmill_planner.briefs import Sources
from taskmill_planner.runtime import Judge, Runtime, Shelf, Whole
from taskmill_planner.types import FileSize, Finding, Limits, Observation, Passage

Equipped = tuple[Runtime, Sources]
_FEW_FILES = 50
_FEW_BATCHES = 4
# For how long after its start an objective waits for a large upload to be read, before it goes on.
_PLAN_WAITS_S, _WAIT_FOR_VECTORS_S, _TASKS_WAIT_S = 4, 30, 120


class Toolbox:
    def __init__(self, step: StepContext) -> None:
        self._step, self._store, self._objective = step, step.store, step.objective
        self._rows: dict[tuple[str, str], StoredRows] = {}
        self._logs: dict[str, Log] = {}

    @cached_property
    def owner(self) -> Objective:
        """The objective whose tables the step sees. For a reply, it is the one being discussed."""
        turn = self._objective.turn
        return self._store.objectives.load(turn.about) if turn else self._objective

    @cached_property
    def earlier(self) -> list[Objective]:
        """The objectives of --from that still exist."""
        return [
            found.objective for found in self._store.objectives.snapshots(self._objective.earlier)
        ]

    @cached_property
    def files(self) -> list[File]:
        return files_of(self._store.documents, self._objective)

    def rows(self, task_id: str, owner: Objective | None = None) -> StoredRows:
        owner = owner or self.owner
        if (owner.id, task_id) not in self._rows:
            found = StoredRows(self._store, owner, owner.tables[task_id], log=self.log(owner))
            self._rows[owner.id, task_id] = found
        return self._rows[owner.id, task_id]

    def log(self, owner: Objective) -> Log:
        """Return an objective's log of reviews, which stays the same throughout the step."""
        if owner.id not in self._logs:
            self._logs[owner.id] = (
                self._store.reviews.log(owner) if owner.tables else Log(owner, ())
            )
        return self._logs[owner.id]

    def up_to_date(
        self, findings: Sequence[Finding], owner: Objective | None = None, reviews_seen: int = 0
    ) -> list[Finding]:
        """Return findings without what they computed from tables that were corrected since."""
        owner = owner or self.owner
        if not corrections_since(self.log(owner), max(reviews_seen, owner.reviews_at_start)):
            return list(findings)
        files = {f"{file_stem(owner, table)}.csv" for table in owner.tables.values()}
        return [without_table_evidence(finding, files) for finding in findings]

    def for_a_task(self, limits: Limits, subject: str, judge: Judge | None = None) -> Equipped:
        """Return a runtime with all the tools that suit this step, and what they can reach."""
        kind, context = self._step.kind, self.context(limits, subject, opens_files=True)
        reach = self._reach(context)
        more = [] if kind is StepKind.PART else [writing_tool(context, reach.uploads)]
        # Only these are followed by a planning step, which takes up the subtasks.
        if kind in (StepKind.PLAN, StepKind.TASK):
            more.append(TODO)
        own_tools = self._step.resources.tool_registry.offered(self._objective)
        return self._equipped(selection.offer(context, reach, own_tools, more), judge)

    def for_lookups(self, limits: Limits, subject: str, judge: Judge | None = None) -> Equipped:
        context = self.context(limits, subject, opens_files=True)
        own_tools = self._step.resources.tool_registry.offered(self._objective)
        offered = selection.offer_for_lookups(context, self._reach(context), own_tools)
        return self._equipped(offered, judge)

    def for_discovery(self, limits: Limits, subject: str) -> Equipped:
        """Return a runtime that searches, and reads pages whole."""
        context = self.context(limits, subject, opens_files=True)
        reach = self._reach(context)._replace(recall=None)
        tools, sources = selection.offer_for_lookups(context, reach, ())
        tools = [whole_page_tool(context) if tool.name == FETCH else tool for tool in tools]
        return self._equipped(OfferedTools(tools, sources))

    def for_a_report(self, limits: Limits, subject: str) -> Equipped:
        return self._equipped(selection.offer_for_a_report(self.context(limits, subject)))

    def runtime(self, judge: Judge | None = None) -> Runtime:
        """Return a runtime without tools, whose judge can read the sources whole."""
        return replace(self._step.runtime(judge), shelf=partial(self._shelf, judge))

    def file_names(self) -> Sources:
        """Return just the names of the files, for which nothing needs to be opened."""
        names = [file.name for file in self.files if file.digest]
        listed = tuple(FileSize(name=name) for name in names[:MOST_LISTED])
        return Sources(files=listed, file_count=len(names))

    def context(self, limits: Limits, subject: str, *, opens_files: bool = False) -> ToolContext:
        objective, resources = self._objective, self._step.resources
        if not (opens_files and self._may_index()):
            objective = objective.model_copy(update={"collection": None, "indexes": []})
        return ToolContext(
            settings=resources.settings,
            store=resources.store,
            embedder=resources.embedder,
            library=resources.library,
            objective=objective,
            limits=limits,
            subject=subject,
            page_images=self._step.page_images if opens_files else "never",
            filled=() if self._step.kind is StepKind.PART else self._views,
        )

    def _may_index(self) -> bool:
        """Return whether the files may be embedded for searching.

        For a table of documents they were only read. Embedding many would take longer than the
        table did, so later tasks get them through ReadFile and Find alone.
        """
        if self._objective.spec.get("each") in (None, "row"):
            return True
        return self._step.kind is not StepKind.PLAN and len(self.files) <= _FEW_FILES

    @cached_property
    def _views(self) -> list[SqlView]:
        views = []
        for owner in (self.owner, *self.earlier):
            for task_id, table in owner.tables.items():
                name, file = table.plan.name, f"{file_stem(owner, table)}.csv"
                if owner is not self.owner:
                    name, file = f"{name}_{owner.id}", f"{owner.id}/{file}"
                if table.worked:
                    views += views_of(table, self.rows(task_id, owner), name, file)
        return views

    def _equipped(self, offered: OfferedTools, judge: Judge | None = None) -> Equipped:
        tools = {tool.name: tool for tool in offered.tools}
        return replace(self.runtime(judge), tools=tools), offered.sources

    def _shelf(self, judge: Judge | None) -> Shelf:
        page_images = self._objective.page_images if judge and judge.sees_pictures else "never"
        library, owners = self._step.resources.library, [self.owner, *self.earlier]
        files = {
            f.name: f for owner in owners[::-1] for f in files_of(self._store.documents, owner)
        }

        def read_file(name: str) -> Whole:
            if not (file := files[name]).digest:
                return Whole((), file.problem)
            passages = Uploads([file], {}, library, page_images).with_pictures(name)
            return Whole(passages, library.parsed.problems([file.digest], page_images)[0])

        has_the_web = any(owner.web for owner in owners)
        return Shelf(list(files), read_file, self._what_the_web_gave if has_the_web else None)

    def _what_the_web_gave(self) -> Whole:
        """Return the searches and pages of the tasks. A table's rows keep theirs in their cells."""
        passages: list[Passage] = []
        searches: list[str] = []
        for owner in {o.id: o for o in (self._objective, self.owner, *self.earlier)}.values():
            own = self._step.journal.used if owner is self._objective else ()
            tasks = {
                o.task.id for o in self._store.objectives.outcomes(owner.id, 0, owner.executed)
            }
            tasks -= owner.tables.keys()
            stored = (e for e in self._store.entries.tool_calls(owner.id) if e.step in tasks)
            for entry in (*map(self._store.entries.with_output, stored), *own):
                if entry.kind == "tool" and entry.name in (SEARCH, FETCH) and entry.output:
                    seen = Observation.model_validate(entry.output)
                    passages += [passage for passage in seen.passages if not passage.document]
                    searches += (
                        [entry.input["query"]] if entry.name == SEARCH and not seen.failed else []
                    )
        problem = "" if passages or searches else "no task searched the web or read a page"
        return Whole(list(dict.fromkeys(passages)), problem, list(dict.fromkeys(searches)))

    def _reach(self, context: ToolContext) -> Reach:
        step, objective = self._step, self._objective
        opened = {digest: self._open(digest) for digest in context.objective.collections}
        uploads = Uploads(self.files, opened, step.resources.library, context.page_images)
        recalls = [self._recall(step.memory, objective.settled)] if objective.settled else []
        recalls += [self._recall(step.resources.memory(o.id), o.executed, o) for o in self.earlier]
        built_on = [*([self.owner] if objective.turn else []), *self.earlier]
        gathered = [
            step.resources.memory(other.id).gathered(partial(self._returned_passages, other.id))
            for other in built_on
        ]
        recall = partial(_recall_all, recalls) if recalls else None
        return Reach(opened, uploads, recall, list(filter(None, gathered)))

    def _recall(self, memory: Memory, outcomes: int, owner: Objective | None = None) -> Recall:
        return lambda *asked: self.up_to_date(memory.recall(outcomes, *asked), owner)

    def _open(self, collection: str) -> Collection:
        library, objective, journal = (
            self._step.resources.library,
            self._objective,
            self._step.journal,
        )
        if not (objective.unread_batches and collection == objective.collection):
            try:
                return library.open(collection, journal.progress)
            except Busy:
                raise Deferred(0.5, "waiting for its files to be opened") from None
        opened, waited_s = (
            library.open_so_far(collection, journal.progress),
            time.time() - objective.started_at,
        )
        for_text_s, for_vectors_s = self._longest_waits()
        if (opened.unread and waited_s < for_text_s) or (
            opened.lacks_vectors and waited_s < for_vectors_s
        ):
            raise Deferred(
                0.5 if waited_s < _WAIT_FOR_VECTORS_S else 2, "waiting for the files to be read"
            )
        return opened

    def _longest_waits(self) -> tuple[float, float]:
        """Return the seconds that this step waits for all files to be parsed, and to be embedded.

        Only the first plan and its agents go on with a part of the files.
        """
        step, objective = self._step, self._objective
        if step.kind is StepKind.PLAN and not objective.round:
            # A small upload is worth waiting for, so that the planner can search it.
            is_modest = objective.unread_batches <= _FEW_BATCHES
            return _WAIT_FOR_VECTORS_S if is_modest else _PLAN_WAITS_S, 0
        is_an_agent = any(task.id == step.name and not task.table for task in objective.open)
        return _TASKS_WAIT_S if is_an_agent else math.inf, _WAIT_FOR_VECTORS_S

    def _returned_passages(self, objective_id: str) -> list[Passage]:
        """Return what an objective's tools brought in from outside its documents, cited or not."""
        calls = map(self._store.entries.with_output, self._store.entries.tool_calls(objective_id))
        seen = (Observation.model_validate(call.output) for call in calls if call.output)
        return [p for observation in seen for p in observation.passages if not p.document]


def _recall_all(
    recalls: Sequence[Recall], query: str, vector: Vectors | None, most: int
) -> list[Finding]:
    """Return the best findings of each objective in turn."""
    found = (recall(query, vector, most) for recall in recalls)
    return list(filter(None, chain.from_iterable(zip_longest(*found))))[:most]
