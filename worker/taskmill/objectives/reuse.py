"""This module has the rule for when a new run may take over the cells of an earlier one."""

from taskmill.retrieval.file_names import references_of
from taskmill.store import Store
from taskmill.store.records import BUILT_IN_TOOLS, Objective, StepKind
from taskmill.tables.subjects import PreviousTable
from taskmill_planner.types import TablePlan


def reusable(
    store: Store, old: Objective, table: PreviousTable, new: Objective, plan: TablePlan
) -> PreviousTable | None:
    """Return the earlier table, unless something that all its cells rested on has changed.

    What one cell rested on is compared as rows are laid out: its documents and their reader, its
    question, the steering notes and the day. A row that is looked up rests on all of the sources,
    and the web and the user's own tools may have changed unseen.
    """
    if table.plan.rows is not plan.rows or _basis(store, old) != _basis(store, new):
        return None
    if not plan.reads_documents:
        has_same_sources = (old.collections, old.earlier) == (new.collections, new.earlier)
        if not has_same_sources or old.web or new.web or called_own_tools(store, old):
            return None
    return table._replace(notes=len(new.notes))


def called_own_tools(store: Store, objective: Objective) -> bool:
    ours = {*BUILT_IN_TOOLS, *(index.tool for index in objective.indexes)}
    has_some = objective.tool_sources or objective.python_tools
    return bool(has_some) and any(
        c.name not in ours for c in store.entries.tool_calls(objective.id)
    )


def _basis(store: Store, objective: Objective) -> tuple[object, ...]:
    references = [digest for _, digest in references_of(store.documents, objective)]
    judge = objective.check_claims, objective.check_model and objective.check_model.name
    return objective.model_for(StepKind.PART).name, judge, objective.page_images, references
