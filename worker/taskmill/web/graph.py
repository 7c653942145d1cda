"""This module lays out tasks in columns, each to the right of those that it depends on."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean
from typing import NamedTuple

from taskmill.service.views import Task

WIDTH, HEIGHT = 208, 76
_ACROSS, _DOWN, _MARGIN = WIDTH + 48, HEIGHT + 12, 4


class Node(NamedTuple):
    task: Task
    x: float
    y: float


class Edge(NamedTuple):
    path: str
    subtask: bool


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    width: float
    height: float


def lay_out(unsorted: Sequence[Task]) -> Graph:
    tasks = sorted(unsorted, key=lambda task: (len(task.id), task.id))
    nodes: dict[str, Node] = {}
    for column, members in enumerate(_columns(tasks)):
        level = {task.id: _level(task, nodes) for task in members}
        y: float = _MARGIN
        for task in sorted(members, key=lambda task: level[task.id]):
            y = max(y, level[task.id])
            nodes[task.id] = Node(task, _MARGIN + column * _ACROSS, y)
            y += _DOWN
    edges = [
        Edge(_curve(nodes[before], node), subtask=before == node.task.parent)
        for node in nodes.values()
        for before in _before(node.task)
        if before in nodes
    ]
    width = max((node.x for node in nodes.values()), default=0) + WIDTH + _MARGIN
    height = max((node.y for node in nodes.values()), default=0) + HEIGHT + _MARGIN
    return Graph(list(nodes.values()), edges, width, height)


def _before(task: Task) -> list[str]:
    return list(dict.fromkeys([*task.depends_on, *filter(None, [task.parent])]))


def _columns(tasks: list[Task]) -> list[list[Task]]:
    """Group the tasks by depth. This takes several passes, as a task may depend on a later one."""
    depths = {task.id: 0 for task in tasks}
    for _ in tasks:
        before = dict(depths)
        for task in tasks:
            depths[task.id] = max((depths[t] + 1 for t in _before(task) if t in depths), default=0)
        if depths == before:
            break
    columns = defaultdict(list)
    for task in tasks:
        columns[depths[task.id]].append(task)
    return [columns[depth] for depth in sorted(columns)]


def _level(task: Task, placed: dict[str, Node]) -> float:
    return round(mean([placed[name].y for name in _before(task) if name in placed] or [0]))


def _curve(start: Node, end: Node) -> str:
    x1, y1, x2, y2 = start.x + WIDTH, start.y + HEIGHT / 2, end.x - 2, end.y + HEIGHT / 2
    return f"M{x1} {y1} H{x2 - 46} C{x2 - 20} {y1} {x2 - 26} {y2} {x2} {y2}"
