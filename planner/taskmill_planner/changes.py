"""This module words the changes between two runs."""

from collections.abc import Sequence

from taskmill_planner.cell_types import in_words
from taskmill_planner.deliverable import Change, Changes
from taskmill_planner.text.language import Phrases
from taskmill_planner.text.strings import escaped, one_line, shorten
from taskmill_planner.types import CellValue

_MOST_LISTED = 20
_LONGEST_QUOTE = 300


def lines_of(changes: Changes, phrases: Phrases) -> list[str]:
    """Return the changes as lines of plain text."""
    added, removed, changed = phrases.change_kinds
    kinds = {changed: changes.changed, added: changes.added, removed: changes.removed}
    listed = [(kind, change) for kind, some in kinds.items() for change in some]
    lines = [
        f"{kind}: {worded(change)}" + f" [{phrases.unverified}]" * change.unverified
        for kind, change in listed[:_MOST_LISTED]
    ]
    if len(listed) > len(lines):
        lines.append(f"… (+{len(listed) - len(lines):,})")
    if changes.not_compared:
        named, more = changes.not_compared[:_MOST_LISTED], len(changes.not_compared) - _MOST_LISTED
        lines.append(f"{phrases.not_compared}: {', '.join(named)}" + f" (+{more:,})" * (more > 0))
    return lines


def opening_of(changes: Changes, phrases: Phrases) -> str:
    """Return the section on the changes, with which a report begins."""
    items = "\n".join(f"- {escaped(line)}" for line in lines_of(changes, phrases))
    heading = phrases.changes.format(since=changes.since)
    return f"## {heading}\n\n{items or phrases.no_change}\n\n## {phrases.report}\n\n"


def worded(change: Change) -> str:
    """Return a change as one line. Headings are shown where they differ."""
    headings = (change.old_heading, change.new_heading)
    old, new = (
        headings if len(set(headings)) > 1 and None not in (change.old, change.new) else ("", "")
    )
    sides = [
        (change.old, change.old_unit, change.old_quotes, old),
        (change.new, change.new_unit, change.new_quotes, new),
    ]
    told = " → ".join(_side(*side) for side in sides if side[0] is not None)
    name = ", ".join(filter(None, [change.source, change.column]))
    return one_line(f"{name}: {told}" if told else name)


def _side(value: CellValue, unit: str | None, quotes: Sequence[str], heading: str) -> str:
    said = str(value).lower() if isinstance(value, bool) else in_words(value, unit)
    quoted, above = shorten(" ".join(quotes), _LONGEST_QUOTE), f"{heading}: " * bool(heading)
    if said.rstrip(".") == quoted.rstrip("."):
        return f"{above}“{quoted}”"
    return f"{said} ({above}“{quoted}”)" if quotes else said
