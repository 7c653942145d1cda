"""This module puts one version of a report, by default the latest, in its objective's place."""

from datetime import UTC, datetime
from typing import NamedTuple

from taskmill.objectives.versions import report_versions
from taskmill.service.views import Version
from taskmill.store import Store
from taskmill.store.objectives import Snapshot
from taskmill_config.errors import NotFound
from taskmill_planner.text.strings import counted


class ShownVersion(NamedTuple):
    snapshot: Snapshot  # the objective, with this version as its deliverable
    number: int | None
    versions: list[Version]
    authors: list[Snapshot]  # as stored: of this version and each before it, the newest first


def shown_version(store: Store, objective_id: str, number: int | None = None) -> ShownVersion:
    own = store.objectives.snapshot(store.objectives.resolve(objective_id))
    objective = own.objective
    has_versions = objective.state.finished and not objective.turn
    written = report_versions(store, own) if has_versions else []
    if number is not None and not 1 <= number <= len(written):
        has = counted(len(written), "version")
        raise NotFound(f"{objective.id} has no version {number} of its report. It has {has}.")
    if not written:
        return ShownVersion(own, None, [], [own])
    authors = written[:number][::-1]
    versions = [_view(n, author) for n, author in enumerate(written, 1)]
    others = [] if own in authors else [own]
    return ShownVersion(_revised(own, authors), len(authors), versions, [*authors, *others])


def _revised(own: Snapshot, authors: list[Snapshot]) -> Snapshot:
    """Return the objective with the first author's report, and its changes since another run."""
    author = authors[0]
    if author is own or author.deliverable is None:
        return own
    written = (found.deliverable for found in (*authors, own) if found.deliverable)
    changes = next((deliverable.changes for deliverable in written if deliverable.changes), None)
    reason = own.objective.reason or author.objective.reason
    return own._replace(
        objective=own.objective.model_copy(update={"reason": reason}),
        deliverable=author.deliverable.model_copy(update={"changes": changes}),
    )


def _view(number: int, author: Snapshot) -> Version:
    objective = author.objective
    return Version(
        n=number,
        id=objective.id,
        change=objective.text if objective.turn else None,
        created_at=datetime.fromtimestamp(objective.created_at, UTC),
    )
