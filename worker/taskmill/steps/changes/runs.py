"""This module says what one of two compared runs could read."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from taskmill.engine.resources import Resources
from taskmill.retrieval.file_names import files_of, references_of
from taskmill.store.records import Objective, TableState
from taskmill.tables.rows import StoredRows
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.runtime import Judge
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Observation, Passage

JudgeIfAny = Callable[[], Judge | None]  # called only when there is something to judge


class ComparedRun:
    def __init__(
        self, resources: Resources, objective: Objective, deliverable: Deliverable | None
    ) -> None:
        self.objective, self.deliverable, self._resources = objective, deliverable, resources
        self.files = files_of(resources.store.documents, objective)
        self.digests: dict[str, set[str]] = {}  # by each name that a quote may give
        for file in self.files:
            for name in (file.name, file.own_name) if file.digest else ():
                self.digests.setdefault(name, set()).add(file.digest)
        self.contents = {file.digest for file in self.files if file.digest}

    @property
    def table(self) -> TableState:
        """The run's first table, which is the one that a rerun takes over."""
        return next(iter(self.objective.tables.values()))

    @cached_property
    def rows(self) -> StoredRows:
        return StoredRows(self._resources.store, self.objective, self.table)

    @cached_property
    def references(self) -> list[str]:
        documents = self._resources.store.documents
        return [digest for _, digest in references_of(documents, self.objective)]

    @property
    def still_not_compared(self) -> set[str]:
        """The sources whose earlier facts this run could not compare."""
        changes = self.deliverable.changes if self.deliverable else None
        return set(changes.left_open) if changes else set()

    def before(self) -> "ComparedRun | None":
        """Return the run that this one was compared with, unless it has been deleted."""
        found = self._resources.store.objectives.snapshot_if_any(self.objective.since)
        return found and ComparedRun(self._resources, found.objective, found.deliverable)

    def has_the_file(self, source: str, origin: "ComparedRun") -> bool:
        """Return whether this run has the very file that another one has, perhaps renamed."""
        theirs = origin.digests.get(source)
        return bool(theirs and theirs <= self.digests.get(source, self.contents))

    def holds(self, source: str, quote: str, heading: str | None, origin: "ComparedRun") -> bool:
        """Return whether another run's quote is there for this one too, under its heading."""
        return self.has_the_file(source, origin) or any(
            one_line(quote) in one_line(passage.text) and heading in (None, passage.heading)
            for passage in (*self._seen.get(source, ()), *self._passages(source))
        )

    def has_the_passage(self, passage: Passage, origin: "ComparedRun") -> bool:
        return self.holds(passage.source, passage.text, passage.heading, origin)

    def did_not_look_at(self, source: str) -> bool:
        """Return whether a source was a file that couldn't be read, or a page that wasn't seen."""
        if source in self.digests:
            return not self._passages(source) and source in self.unreadable
        if source in self.unreadable:
            return True
        return self.objective.web and "://" in source and source not in self._seen

    @cached_property
    def unreadable(self) -> dict[str, str]:
        """The files that were left out, or of which a part couldn't be read, with the reason."""
        page_images = self.objective.page_images_for(self.objective.model)
        library = self._resources.library
        found = (library.unread(one, page_images) for one in self.objective.collections)
        return {file.name: file.reason for unread in found for file in unread}

    def _passages(self, source: str) -> Sequence[Passage]:
        digests, library = sorted(self.digests.get(source, ())), self._resources.library
        return [passage for digest in digests for passage in library.passages(digest)]

    @cached_property
    def _seen(self) -> dict[str, set[Passage]]:
        seen = defaultdict(set)
        entries = self._resources.store.entries
        for entry in map(entries.with_output, entries.tool_calls(self.objective.id)):
            for passage in Observation.model_validate(entry.output or {}).passages:
                if not passage.is_picture:  # whose text is the same whatever it shows
                    seen[passage.source].add(passage)
        return dict(seen)
