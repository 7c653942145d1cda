"""This module has the commands that start work: run, rerun, submit and worker."""

import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Argument, Option

from taskmill.cli import options as o
from taskmill.cli import output, terminal
from taskmill.cli.out_folder import OutFolder
from taskmill.objectives.spec import ObjectiveSpec
from taskmill_config.errors import UsageError
from taskmill_planner.text.strings import counted

if TYPE_CHECKING:
    from taskmill.objectives.submission import Submission
    from taskmill.service.foreground import Foreground

app = typer.Typer()

_LARGEST_INPUT_BYTES = 10_000_000
_MOST_IN_A_BATCH = 10_000

Objective = Annotated[
    str | None, Argument(metavar="OBJECTIVE", help="What you want; - reads stdin.")
]


@app.command(epilog='Example: taskmill run "Who services the lift?" --docs notes/ --out results/')
@o.with_flags()
def run(
    objective: Objective = None,
    *,
    options: ObjectiveSpec,
    resume: Annotated[
        str | None, Option(metavar="ID", help="Carry on with this objective.")
    ] = None,
    out: o.Out = None,
    formats: o.Formats = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Work on one objective in the foreground, and print its report."""
    saving = OutFolder.of(out, formats, force)
    has_a_plan = any(map(options.get, ("column", "columns", "each")))
    if resume is None and not has_a_plan and terminal.can_ask():
        options["clarify"] = True
    _work(lambda here: here.start(_text(objective), resume, options), saving, as_json=as_json)


@app.command(epilog='Example: taskmill rerun k3f9 --column "fee:number=What is the monthly fee?"')
@o.with_flags()
def rerun(
    objective_id: o.Id,
    *,
    options: ObjectiveSpec,
    submit: Annotated[bool, Option("--submit", help="Queue it, and print its id.")] = False,
    out: o.Out = None,
    formats: o.Formats = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Run an objective again, on its sources as they are now. Unchanged cells cost nothing."""
    saving = OutFolder.of(out, formats, force)
    if not submit:
        _work(
            lambda here: here.rerun(objective_id, options, reads_paths=True),
            saving,
            as_json=as_json,
        )
    if saving:
        raise UsageError("With --submit there is nothing to write yet. Give --out to `result`.")
    client = o.open_client()
    new_id = client.rerun(objective_id, submit=True, **options).id
    if as_json:
        output.show_json({"id": new_id})
    else:
        output.show(new_id)
    output.warn_if_unattended(client, new_id)


def _work(
    start: "Callable[[Foreground], None]", saving: OutFolder | None, *, as_json: bool
) -> NoReturn:
    from taskmill.service.foreground import Foreground

    client = o.open_client()
    if saving:
        saving.require_room(saving.reports)
    terminal.interrupt_on_signals()
    foreground = Foreground(client.database)
    try:
        with foreground:
            start(foreground)
            terminal.follow(client, foreground)
    except (KeyboardInterrupt, typer.Abort):
        if not foreground.id:
            raise
    output.conclude(client, foreground.id, as_json=as_json, saving=saving)


@app.command(epilog="Example: taskmill submit --from-file questions.txt --docs notes/")
@o.with_flags()
def submit(
    objective: Objective = None,
    from_file: Annotated[Path | None, Option(metavar="FILE", help="One objective a line.")] = None,
    *,
    options: ObjectiveSpec,
    as_json: o.Json = False,
) -> None:
    """Queue an objective for the background workers, and print its id."""
    from taskmill.objectives.checks import checked_text
    from taskmill.objectives.submission import Submission
    from taskmill.service.enqueue import enqueue_all

    if from_file and objective is not None:
        raise UsageError("Give either an objective or --from-file, not both.")
    client = o.open_client()
    texts = _lines_of(from_file) if from_file else [checked_text(_text(objective))]
    submission = Submission(client.settings, options)
    output.note(f"Model: {submission.describe_model()}")
    if from_file:
        output.note(_worst_case(submission, len(texts)))
    terminal.interrupt_on_signals()
    ids = enqueue_all(client.database, submission, texts)
    if from_file:
        output.note(f"Queued all {len(ids):,}.")
    if as_json:
        output.show_json([{"id": one} for one in ids] if from_file else {"id": ids[0]})
    else:
        output.show("\n".join(ids))
    output.warn_if_unattended(client, ids[-1])


@app.command(epilog="Example: taskmill worker --concurrency 16")
def worker(
    concurrency: Annotated[int | None, Option(metavar="N", help="Steps to run at once.")] = None,
    burst: Annotated[bool, Option("--burst", help="End when no runnable work is left.")] = False,
) -> None:
    """Work on submitted objectives until stopped. SIGTERM or Ctrl-C hands the work back."""
    client = o.open_client(daemon=True, concurrency=concurrency)
    stop = threading.Event()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: threading.Thread(target=stop.set).start())
    client.workers()  # an unreachable Redis is reported before the slow imports
    from taskmill.service.background_worker import serve

    serve(client.database, stop, burst=burst)


def _text(objective: str | None) -> str | None:
    return (
        _decoded(sys.stdin.buffer.read(_LARGEST_INPUT_BYTES + 1), "stdin")
        if objective == "-"
        else objective
    )


def _decoded(data: bytes, name: object) -> str:
    from taskmill.objectives.inputs import text_of

    if len(data) > _LARGEST_INPUT_BYTES:
        raise UsageError(f"{name} holds over {_LARGEST_INPUT_BYTES // 10**6} MB. Give less of it.")
    return text_of(data, name)


def _lines_of(path: Path) -> list[str]:
    """Return the objectives in a file, one a line. All are checked before any is queued."""
    from taskmill.objectives.checks import checked_text

    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            lines = _decoded(file.read(_LARGEST_INPUT_BYTES + 1), path).split("\n")
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}. Check --from-file.") from None
    numbered = [(number, line) for number, line in enumerate(lines, start=1) if line.strip()]
    if not 0 < len(numbered) <= _MOST_IN_A_BATCH:
        mend = f"Give it from 1 to {_MOST_IN_A_BATCH:,}, one a line."
        raise UsageError(f"{path} holds {len(numbered):,} objectives. {mend}")
    return [checked_text(line, f"objective on line {number}") for number, line in numbered]


def _worst_case(submission: "Submission", count: int) -> str:
    budget = submission.budget
    cost = f"${budget.max_cost * count:,.2f}" if budget.max_cost else "an unknown cost"
    total = f"{budget.max_tokens * count:,} tokens and {cost}"
    return f"{counted(count, 'objective')}; at worst {total} in all."
