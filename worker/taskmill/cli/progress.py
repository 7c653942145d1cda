"""This module shows progress on stderr: a live tree on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text
from rich.tree import Tree

from taskmill import Result
from taskmill.cli.output import note, spent, state_of
from taskmill.service.views import Task
from taskmill_config.durations import format_duration
from taskmill_planner.text.strings import shorten, visible

_MARKS = {
    "pending": ("○", "dim"),
    "running": ("●", "cyan"),
    "waiting": ("?", "yellow"),
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "interrupted": ("✗", "yellow"),
}
_DEEPEST_BRANCH = 4
_TABLE_NEWS_S = 5


class Progress:
    def __init__(self, *, fleeting: bool = False) -> None:
        """With `fleeting`, the display is erased at the end, as suits a conversation."""
        self._fleeting = fleeting
        self._console = Console(stderr=True)
        self._live: Live | None = None
        self._shown: Result | None = None
        self._quiet_until = 0.0
        self._said: dict[str, str] = {}

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and not self._console.is_dumb_terminal:
            self._live = Live(
                console=self._console,
                auto_refresh=False,
                redirect_stdout=False,
                transient=self._fleeting,
            )
            self._live.start()
            self._shown = None
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Leave the terminal free for a question."""
        self.__exit__()
        yield
        self.__enter__()

    def update(self, result: Result) -> None:
        if result == self._shown:
            return
        self._shown = result
        if self._live:
            self._live.update(
                tree(result, most_tasks=(self._console.height - 5) // 2), refresh=True
            )
            return
        if self._fleeting:
            return
        self._say("id", "Objective", result.id)
        for task in result.tasks:
            self._say(f"{task.id} title", task.id, shorten(task.title, 200))
            self._say(task.id, task.id, _detail(task))
        if not result.table or time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _TABLE_NEWS_S
            spending = f" ({spent(result)})" if result.table and result.activity else ""
            self._say("activity", "…", (result.activity or "") + spending)

    def _say(self, key: str, subject: str, news: str) -> None:
        if news and self._said.get(key) != news:
            note(f"{subject} {news}")
        self._said[key] = news


def tree(result: Result, most_tasks: int | None = None) -> RenderableType:
    """Return the tasks as a tree. Each is under its parent, or the last one that it depends on."""
    root = Tree(_line((result.id, "dim"), (result.objective, "bold")), guide_style="dim")
    done = [task for task in result.tasks if task.state in ("done", "failed")]
    hidden = done[: max(0, len(result.tasks) - most_tasks)] if most_tasks else []
    if hidden:
        root.add(_line((f"… {len(hidden)} earlier tasks", "dim")))
    branches: dict[str, tuple[Tree, int]] = {}
    for task in result.tasks[len(hidden) :]:
        above = task.parent or next(reversed(task.depends_on), "")
        parent, depth = branches.get(above, (root, 0))
        rows = [_line(_MARKS[task.state], (task.id, "dim"), (task.title, ""))]
        if detail := _detail(task):
            rows.append(_line((" ", ""), (detail, _MARKS[task.state][1])))
        branch = parent.add(Group(*rows))
        branches[task.id] = (branch, depth + 1) if depth < _DEEPEST_BRANCH else (parent, depth)
    if result.activity:
        root.add(_line(_MARKS["running"], (result.activity, "cyan")))
    return Group(root, Text(f"{state_of(result)} · {_meters(result)}", "dim"))


def _detail(task: Task) -> str:
    if task.state in ("done", "failed"):
        return f"{task.state}: {shorten(task.result or 'nothing found', 200)}"
    if task.state == "interrupted":
        return f"interrupted. {shorten(task.result or '', 200)}".strip()
    return "waiting for approval" if task.state == "waiting" else task.activity or ""


def _meters(result: Result) -> str:
    usage, budget = result.usage, result.budget
    meters = [
        f"tasks {usage.iterations}/{budget.max_iterations}",
        f"tokens {usage.input_tokens + usage.output_tokens:,}/{budget.max_tokens:,}",
        f"time {format_duration(usage.seconds)}/{format_duration(budget.max_time)}",
    ]
    if usage.cost_usd is not None:
        meters.insert(2, f"cost ${usage.cost_usd:.3f}/${budget.max_cost:g}")
    return " · ".join(meters)


def _line(*parts: tuple[str, str]) -> Text:
    styled = [Text(visible(shorten(text, 300)) or " ", style) for text, style in parts]
    return Text(" ", no_wrap=True, overflow="ellipsis").join(styled)
