"""The report step writes the deliverable from the findings and the tables, and checks it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.engine.handlers import Commit
from taskmill.retrieval.file_names import references_of, short_names
from taskmill.steps.changes import with_changes
from taskmill.steps.plan import current_findings
from taskmill.steps.table_summary import counted, summed_up
from taskmill.steps.toolbox import Toolbox
from taskmill.store.objectives import StepResult
from taskmill.store.records import Objective, StepKind, StopReason, TableState
from taskmill.tables import sizes
from taskmill.tables.coverage import coverage_of, doubts_on_records
from taskmill.tables.rows import file_stem
from taskmill_planner.briefs import FinishingBrief, TaskBrief
from taskmill_planner.chains.criteria import judge
from taskmill_planner.chains.report import finishing_chain
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.llm.requests import ModelError
from taskmill_planner.table.report import table_deliverable
from taskmill_planner.text.language import phrases_for
from taskmill_planner.text.strings import escaped
from taskmill_planner.types import Criterion, Finding, Limits, Task


def write(step: StepContext) -> Commit:
    objective, outcomes, toolbox = step.objective, step.outcomes(), Toolbox(step)
    findings, criteria = current_findings(objective, outcomes), tuple(objective.criteria)
    unreviewed = step.memory.since(objective.settled, objective.executed)
    if unreviewed and not any(outcome.subtasks for outcome in unreviewed):  # the budget ran out
        criteria = judge(criteria, [*(o.task for o in outcomes), *objective.open], findings)
    drafts = {draft.title: draft for outcome in outcomes for draft in outcome.drafts}
    others = tuple(finding for finding in findings if finding.task_id not in objective.tables)
    brief = ending(step, toolbox, criteria, tuple(toolbox.up_to_date(others)))
    brief = brief.model_copy(update={"drafts": tuple(drafts.values())})
    if objective.table and any(table.count for table in objective.tables.values()):
        deliverable = _from_tables(step, toolbox, objective.table, brief)
    else:
        deliverable = _from_findings(step, toolbox, brief.model_copy(update={"findings": findings}))
    deliverable = with_short_names(toolbox, with_changes(step, deliverable))
    deliverable = deliverable.model_copy(update={"reviews_seen": toolbox.log(objective).length})
    references = references_of(step.store.documents, objective)
    row_sizes = {
        task_id: sizes.of_the_rest(
            step.store, objective, table, references, sizes.WITH_CARE, step.journal.progress
        )
        for task_id, table in objective.tables.items()
        if table.plan.reads_documents and table.worked < table.count
    }

    def change(stored: Objective) -> None:
        for task_id, size in row_sizes.items():  # for the estimate of what the rest would take
            stored.tables[task_id].row_size = size
        transitions.finished(stored, step.name, criteria, deliverable)

    return Commit(change, StepResult(deliverable=deliverable))


def written_again(
    step: StepContext, toolbox: Toolbox, findings: Sequence[Finding], wishes: Sequence[str]
) -> Deliverable:
    """Return a new report on the tables of the objective that a turn is about."""
    owner = toolbox.owner
    assert owner.table is not None
    others = tuple(finding for finding in findings if finding.task_id not in owner.tables)
    brief = ending(step, toolbox, tuple(owner.criteria), others)
    return _from_tables(step, toolbox, owner.table, brief, wishes)


def with_short_names(toolbox: Toolbox, deliverable: Deliverable) -> Deliverable:
    """Add the names under which exports show the files that a deliverable cites or mentions."""
    cited = (f"{c.source}\n{c.quote if c.query else ''}" for c in deliverable.citations)
    said = "\n".join([deliverable.report, *dict.fromkeys(cited)])
    names = {path: name for path, name in short_names(toolbox.files).items() if path in said}
    return deliverable.model_copy(update={"short_names": names})


def ending(
    step: StepContext,
    toolbox: Toolbox,
    criteria: tuple[Criterion, ...],
    findings: tuple[Finding, ...],
) -> FinishingBrief:
    """Return all that a report is told, with what code lists after its text."""
    owner = toolbox.owner
    tables, phrases = list(owner.tables.values()), phrases_for(owner.text)
    gone = set(owner.earlier) - {earlier.id for earlier in toolbox.earlier}
    obstacles = [f"The objective {objective_id} has been deleted." for objective_id in sorted(gone)]
    coverage: list[str] = []
    failed: list[tuple[str, str | None]] = []
    doubts: list[str] = []
    for table in sorted(tables, key=lambda table: table is not owner.table):
        rows = toolbox.rows(table.task.id)
        label = f"{escaped(file_stem(owner, table))}.csv: " if len(tables) > 1 else ""
        coverage.append(label + coverage_of(table, rows, phrases))
        worked = (rows.parts() if table.has_records else rows) if table.failed else ()
        failed += [(found.source, found.reason) for found in worked if found.state == "failed"]
        doubts += doubts_on_records(rows) if table.has_records else ()
        obstacles += table.extent.obstacles if table.extent else ()
    unread, assumptions = _remarks_on_files(step, owner, {source for source, _ in failed})
    return FinishingBrief(
        objective=owner.clarified_text,
        today=date.today().isoformat(),
        limits=Limits(window_tokens=0),
        criteria=criteria,
        findings=findings,
        unread=tuple(unread),
        assumptions=tuple(assumptions),
        files=tuple(step.store.outputs.names(owner.id)),
        coverage="\n\n".join(coverage),
        failed_rows=tuple(f"{source}: {reason}" for source, reason in failed),
        doubts=tuple(doubts),
        obstacles=tuple(obstacles),
        sources=toolbox.file_names(),
    )


def _remarks_on_files(
    step: StepContext, owner: Objective, failed_rows: set[str]
) -> tuple[list[str], list[str]]:
    """Return what wasn't read of the files, and what was assumed in reading them.

    A file whose row failed is left out, as the row gives its own reason.
    """
    library = step.resources.library
    has_file_rows = any(table.plan.reads_documents for table in owner.tables.values())
    page_images = owner.page_images_for(
        owner.model_for(StepKind.PART if has_file_rows else StepKind.TASK)
    )
    unread, assumptions = [], []
    for collection in owner.collections:
        found = library.unread(collection, page_images)
        unread += [str(file) for file in found if file.name not in failed_rows]
        assumptions += library.assumptions(collection)
        if not has_file_rows:
            unread += library.late(collection)
            assumptions += library.unsearchable(collection) if page_images != "never" else ()
    return unread, assumptions


def _from_findings(step: StepContext, toolbox: Toolbox, brief: FinishingBrief) -> Deliverable:
    if step.kind is StepKind.FINISH and any(finding.found for finding in brief.findings):
        now = step.situation()
        brief = brief.model_copy(update={"today": now.today, "limits": now.limits})
        return now.strategy.write(toolbox.runtime(step.judge(now.limits)), brief)
    runtime = step.runtime()  # the model may be what failed, so not even its endpoint is touched
    return finishing_chain(runtime, None).invoke(brief, runtime.config)


def _from_tables(
    step: StepContext,
    toolbox: Toolbox,
    main: TableState,
    brief: FinishingBrief,
    wishes: Sequence[str] = (),
) -> Deliverable:
    """Have the agent write the report with SQL. A sample is a trial, and gets only its counts."""
    objective, runtime, written = toolbox.owner, step.runtime(), None
    is_wanted = (
        step.kind is not StepKind.ASSEMBLE and objective.stop_reason is not StopReason.SAMPLE
    )
    summaries = [summed_up(toolbox, table) for table in objective.tables.values() if is_wanted]
    if any(finding.found for finding in (*summaries, *brief.findings) if is_wanted):
        wanted = "\n".join([objective.clarified_text, *wishes])
        now = step.situation().model_copy(update={"objective": wanted})
        runtime, sources = toolbox.for_a_report(now.limits, objective.text)
        task = TaskBrief(
            **dict(now),
            task=Task(id=step.name, title=objective.text),
            sources=sources,
            needs_evidence=True,
            is_judged_later=step.judge(now.limits) is not None,
            dependencies=(*summaries, *brief.findings),
        )
        written = now.strategy.study_table(runtime, task, main.plan.name, brief.gaps)
        if written is None and step.kind is StepKind.REPLY and now.strategy.writes_reports:
            raise ModelError("The model wrote no report with evidence, so the old one stays.")
        runtime = replace(runtime, judge=step.judge(now.limits))
        files = tuple(step.store.outputs.names(step.objective.id))  # with the charts that it drew
        brief = brief.model_copy(update={"today": now.today, "limits": now.limits, "files": files})
    return table_deliverable(runtime, brief, written, partial(counted, toolbox, main))
