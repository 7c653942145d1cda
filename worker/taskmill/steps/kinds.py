"""This module lists the kinds of step, with what each does and what its failure means."""

from taskmill.engine.handlers import Handler, Handlers
from taskmill.steps import ingest, plan, reply, report, row, task
from taskmill.store.records import StepKind

HANDLERS: Handlers = {
    StepKind.INGEST: Handler(ingest.read),
    StepKind.PLAN: Handler(plan.plan),
    StepKind.TASK: Handler(task.execute, task.fail),
    StepKind.PART: Handler(row.fill, row.fail, row.fail),  # one refusal doesn't cost the other rows
    StepKind.FINISH: Handler(report.write),
    StepKind.ASSEMBLE: Handler(report.write),
    StepKind.REPLY: Handler(reply.reply),
}
