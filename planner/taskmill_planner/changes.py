"""How the changes between two runs are worded."""

from collections.abc import Sequence

from taskmill_planner.cell_types import in_words
from taskmill_planner.text.language import Phrases
from taskmill_planner.text.strings import escaped, one_line, shorten
from taskmill_planner.types import CellValue, Change, Changes

_MOST_LISTED = 20
_LONGEST_QUOTE = 300


def lines_of(changes: Changes, phrases: Phrases) -> list[str]:
    """In plain text."""
    added, removed, changed = phrases.change_kinds
    kinds = {changed: changes.changed, added: changes.added, removed: changes.removed}
    listed = [(kind, change) for kind, some in kinds.items() for change in some]
    lines = [f"{kind}: {worded(change)}" for kind, change in listed[:_MOST_LISTED]]
    if len(listed) > len(lines):
        lines.append(f"… (+{len(listed) - len(lines):,})")
    if changes.not_compared:
        lines.append(
            f"{phrases.unread}: {shorten(', '.join(changes.not_compared), _LONGEST_QUOTE)}"
        )
    return lines


def opening_of(changes: Changes, phrases: Phrases) -> str:
    """The section with which a report then begins."""
    items = "\n".join(f"- {escaped(line)}" for line in lines_of(changes, phrases))
    heading = phrases.changes.format(since=changes.since)
    return f"## {heading}\n\n{items or phrases.no_change}\n\n## {phrases.report}\n\n"


def worded(change: Change) -> str:
    sides = [
        (change.old, change.old_unit, change.old_quotes),
        (change.new, change.new_unit, change.new_quotes),
    ]
    told = [_side(*side) for side in sides if side[0] is not None]
    return one_line(
        f"{', '.join(filter(None, [change.source, change.column]))}: {' → '.join(told)}"
    )


def _side(value: CellValue, unit: str | None, quotes: Sequence[str]) -> str:
    said = str(value).lower() if isinstance(value, bool) else in_words(value, unit)
    quoted = shorten(" ".join(quotes), _LONGEST_QUOTE)
    return f"“{quoted}”" if said.rstrip(".") == quoted.rstrip(".") else f"{said} (“{quoted}”)"
