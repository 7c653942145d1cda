"""This module adds to a result what people have done since: audits, and corrections."""

from taskmill.service import views
from taskmill.store import Store
from taskmill.store.records import Objective
from taskmill.store.reviews import Log
from taskmill.tables.audit import Audit
from taskmill.tables.reviews import corrections_since
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.text.language import Phrases, phrases_in
from taskmill_planner.text.strings import escaped

_ByColumn = dict[str, views.Accuracy]


def with_reviews(
    store: Store, objective: Objective, deliverable: Deliverable | None, result: views.Result
) -> views.Result:
    """Return a result whose tables have their accuracy, and whose report says so.

    A report that was written before a correction opens with a notice.
    """
    turn = objective.turn
    about = store.objectives.snapshot_if_any(turn.about) if turn and turn.revises else None
    owner = about.objective if about else objective
    if not owner.tables or not (log := store.reviews.log(owner)).length:
        return result
    accuracy = _accuracy(store, owner, log)
    tables = {t.task: t.model_copy(update={"accuracy": accuracy[t.task]}) for t in result.tables}
    changes: dict[str, object] = {
        "tables": list(tables.values()),
        "table": result.table and tables[result.table.task],
    }
    if deliverable and result.report is not None:
        phrases = phrases_in(deliverable.language or "en")
        corrections = corrections_since(log, deliverable.reviews_seen)
        notice = f"**{phrases.outdated.format(cells=f'{corrections:,}')}**" if corrections else ""
        parts = [notice, result.report, _section(owner, accuracy, phrases)]
        changes["report"] = "\n\n".join(filter(None, parts))
        changes["corrections_since_report"] = corrections
    return result.model_copy(update=changes)


def _accuracy(store: Store, owner: Objective, log: Log) -> dict[str, _ByColumn]:
    return {
        task: {
            column: views.Accuracy(**measured._asdict())
            for column, measured in Audit(store, owner, table, log).accuracy().items()
        }
        for task, table in owner.tables.items()
    }


def _section(owner: Objective, accuracy: dict[str, _ByColumn], phrases: Phrases) -> str:
    lines = []
    for task, table in owner.tables.items():
        prefix = f"{table.plan.name}: " if len(owner.tables) > 1 else ""
        for column in table.plan.columns if accuracy[task] else ():
            figures = "0 | – | –"
            if found := accuracy[task].get(column.name):
                low, high = found.interval
                figures = f"{found.checked:,} | {found.right:,} | {low:.0%}–{high:.0%}"
            lines.append(f"| {escaped(prefix + column.name)} | {figures} |")
    if not lines:
        return ""
    header = [f"| {' | '.join(phrases.accuracy_columns)} |", "|---|--:|--:|--:|"]
    return "\n\n".join([f"## {phrases.accuracy}", phrases.audited, "\n".join(header + lines)])
