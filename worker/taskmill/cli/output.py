"""This module prints results and notes, with control characters made harmless."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

import typer

from taskmill.cli.out_folder import OutFolder
from taskmill_config.durations import format_duration
from taskmill_config.errors import UsageError
from taskmill_planner.text.strings import counted, visible

if TYPE_CHECKING:
    from taskmill import Result, Summary
    from taskmill.service.front_end import FrontEndClient
    from taskmill.service.views import ApprovalRequest, Notice

_EXIT_STATUS = {"done": 0, "failed": 1, "cancelled": 1, "partial": 3}
UNFINISHED = 4


def show(text: str) -> None:
    print(visible(text), flush=True)


def note(text: str) -> None:
    with suppress(OSError):  # work goes on though nobody can be told of it
        print(visible(text), file=sys.stderr, flush=True)


def show_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    show(json.dumps(to_jsonable_python(value), indent=2, ensure_ascii=needs_ascii()))


def show_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{visible(line)}\n" for line in lines)
    sys.stdout.flush()


def needs_ascii() -> bool:
    return "utf" not in (sys.stdout.encoding or "").lower()


def state_of(result: "Summary") -> str:
    return f"{result.state} ({result.stop_reason})" if result.stop_reason else result.state


def spent(result: "Summary") -> str:
    usage = result.usage
    tokens = counted(usage.input_tokens + usage.output_tokens, "token")
    if usage.estimated:
        tokens = f"about {tokens}"
    cost = [] if usage.cost_usd is None else [f"${usage.cost_usd:.4f}"]
    calls = [counted(usage.iterations, "task"), counted(usage.model_calls, "model call")]
    return ", ".join([*calls, tokens, *cost, format_duration(usage.seconds)])


def describe_request(request: "ApprovalRequest") -> str:
    if request.kind == "question":
        assumption = request.arguments["assumption"]
        return request.reason + (f"\nWithout an answer: {assumption}" if assumption else "")
    if request.kind == "tool":
        arguments = json.dumps(request.arguments, indent=2, ensure_ascii=False)
        return f"Request {request.id}: {request.reason}\n{request.tool} {arguments}"
    lines = [f"Request {request.id}: {request.reason}"]
    lines += [f"  assumption: {text}" for text in [request.arguments.get("assumption")] if text]
    lines += [f"  criterion: {text}" for text in request.arguments["criteria"]]
    for column in request.arguments.get("columns", ()):
        lines.append(f"  column {column['name']} ({column['type']}): {column['question']}")
    for task in request.arguments["tasks"]:
        after = f" (after {', '.join(task['depends_on'])})" if task["depends_on"] else ""
        lines.append(f"  {task['id']}: {task['title']}{after}")
        lines += [f"      searches for: {query}" for query in task.get("queries", ())]
    return "\n".join(lines)


def undelivered(notices: "Sequence[Notice]") -> list[str]:
    failed = [notice for notice in notices if notice.error]
    said = (
        f"A notice to {n.target} could not be delivered, and is tried again: {n.error}"
        for n in failed
    )
    return list(dict.fromkeys(said))


def advice(result: "Result") -> list[str]:
    """Return lines that say why the objective is in its state, and what to do next."""
    lines = [result.reason] if result.reason else []
    lines += undelivered(result.undelivered)
    if result.state.finished:
        lines += [f"This note came after the last model call: {n}" for n in result.unused_notes]
    lines += [how_to_rewrite(result)] if result.corrections_since_report else []
    lines += map(describe_request, result.pending)
    if any(request.kind == "question" for request in result.pending):
        lines.append(f"Answer with: taskmill answer {result.id} TEXT")
        lines.append(f"Or go on without an answer: taskmill approve {result.id}")
    elif result.pending:
        which = f"{result.id} --request R" if len(result.pending) > 1 else result.id
        lines.append(
            f"Answer with: taskmill approve {which}, or taskmill reject {which} --reason TEXT"
        )
    if result.state == "paused":
        lines.append(
            f"Carry on with: taskmill run --resume {result.id}, or taskmill resume {result.id}"
        )
    if result.state == "partial" and any(table.counts.pending for table in result.tables):
        lines.append("For the foreground, write `run --resume` in place of `resume`.")
    elif result.state == "partial" and str(result.stop_reason).startswith("max_"):
        flag = str(result.stop_reason).replace("_", "-")
        lines.append(f"Give it more with: taskmill run --resume {result.id} --{flag} NEW_TOTAL")
    return lines


def how_to_rewrite(result: "Result") -> str:
    command = f"taskmill ask {result.about or result.id} --rewrite"
    return f"The report is older than the table. Write it again with: {command}"


def warn_if_unattended(client: "FrontEndClient", objective_id: str) -> None:
    if client.is_unattended(objective_id):
        note("No worker is alive. Start one with: taskmill worker")


def conclude(
    client: "FrontEndClient",
    objective_id: str,
    *,
    as_json: bool,
    saving: OutFolder | None = None,
    version: int | None = None,
) -> NoReturn:
    """Save the deliverable if asked to, print it, and exit with the status of its state."""
    result, written, failure = client.status_at(objective_id, version), [], None
    if saving and (result.report is not None or (result.table and result.table.columns)):
        try:  # first, as printing ends the command if nobody reads it
            written = saving.save(client, result)
        except UsageError as error:
            failure = error
    if as_json:
        show_lines(client.result_as_json(result.id, version, in_ascii=needs_ascii()))
    elif result.report is not None:
        show(result.markdown().rstrip())
    if result.table and not as_json:
        from taskmill.cli import table

        table.show(client.page_of_rows(result.id, 0, table.MOST_ROWS, ("done", "failed")).table)
    note(f"\n{result.id} is {state_of(result)}: {spent(result)}.")
    if len(result.versions) > 1:
        which = f"This is version {result.version} of {len(result.versions)}."
        note(f"{which} For another: taskmill result {result.id} --version N")
    note_next_steps(result, saved=saving is not None)
    if failure:
        raise failure
    if written:
        note(f"Wrote {', '.join(map(str, written))}")
        if result.report is None:
            note("It has no report, so only its table so far was written.")
    raise typer.Exit(exit_status(result))


def note_next_steps(result: "Result", *, saved: bool = False) -> None:
    for line in advice(result):
        note(line)
    if len(result.files) > 1 and not saved:
        note(f"Save its {len(result.files)} files with: taskmill result {result.id} --out DIR")


def exit_status(result: "Result") -> int:
    return _EXIT_STATUS.get(result.state, UNFINISHED)
