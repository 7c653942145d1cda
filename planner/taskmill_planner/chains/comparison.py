"""This module works out what changed between two runs.

Code finds the facts whose evidence differs, and a model pairs them.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product

from taskmill_planner.cell_types import in_words
from taskmill_planner.deliverable import Change, Changes
from taskmill_planner.evidence.figures import facts_in, figures
from taskmill_planner.llm.replies import as_flag, as_list, as_numbers, json_object
from taskmill_planner.llm.requests import (
    BOOLEAN,
    INTEGER,
    ModelError,
    PromptTooLong,
    Request,
    array_of,
    ask,
    object_schema,
)
from taskmill_planner.llm.templates import size_of
from taskmill_planner.prompts import prompt
from taskmill_planner.runtime import Judge
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import one_line
from taskmill_planner.text.words import term_set
from taskmill_planner.types import CellValue, Column

PURPOSE = "comparison"
_SCHEMA = object_schema(pairs=array_of(object_schema(old=INTEGER, new=INTEGER, same=BOOLEAN)))
_OLD_SIDE = {"old", "old_quotes", "old_heading"}
_AT_ONCE = 25
_LEAST_SHARED = 0.3  # Code pairs two facts if their quotes share at least this part of their terms.

# Maps an old fact's index and a new fact's index to whether the two say the same.
Pairs = dict[tuple[int, int], bool]
_Side = tuple[Change, CellValue, str | None, str, tuple[str, ...]]  # with its heading and quotes


def compare_claims(
    judge: Judge | None, objective: str, since: str, gone: list[Change], fresh: list[Change]
) -> Changes:
    """Return the facts that were added, removed or changed, by pairing `gone` with `fresh`.

    The facts in `gone` have only their old side, and those in `fresh` only their new side.
    """
    pairs = _asked(judge, objective, gone, fresh)
    pairs = _by_their_words(gone, fresh) if pairs is None else pairs
    changed = []
    for (old, new), same in pairs.items():
        change = fresh[new].model_copy(update=gone[old].model_dump(include=_OLD_SIDE))
        if not (same and _has_the_same_figures(change)):
            changed.append(change)
    olds, news = {old for old, _ in pairs}, {new for _, new in pairs}
    return Changes(
        since=since,
        added=tuple(fact for at, fact in enumerate(fresh) if at not in news),
        removed=tuple(fact for at, fact in enumerate(gone) if at not in olds),
        changed=tuple(changed),
    )


def without_rewordings(
    judge: Judge | None, objective: str, doubted: list[Change], columns: Sequence[Column] = ()
) -> Iterator[Change]:
    """Yield the doubted changes, except those that the judge finds to be mere rewordings."""
    for start in range(0, len(doubted), _AT_ONCE):
        some = doubted[start : start + _AT_ONCE]
        pairs = _asked(judge, objective, some, some, columns) or {}
        for at, cell in enumerate(some):
            if not (pairs.get((at, at)) and _has_the_same_figures(cell)):
                yield cell


def _asked(
    judge: Judge | None,
    objective: str,
    gone: list[Change],
    fresh: list[Change],
    columns: Sequence[Column] = (),
) -> Pairs | None:
    """Ask the model to pair the old facts with the new, and return None if no model could."""
    if not (judge and gone and fresh):
        return None
    values = {
        "objective": clip(objective, 300),
        "old": _numbered(
            [(f, f.old, f.old_unit, f.old_heading, f.old_quotes) for f in gone], columns
        ),
        "new": _numbered(
            [(f, f.new, f.new_unit, f.new_heading, f.new_quotes) for f in fresh], columns
        ),
    }

    def request(room: int) -> Request:
        if size_of(messages := prompt("comparing").fill(**values)) > room:
            raise PromptTooLong("The facts don't fit.")
        return Request(PURPOSE, messages, _SCHEMA)

    with suppress(ModelError):
        tokens = min(judge.limits.reply_tokens, 200 + 25 * len(gone))
        reply = ask(judge.model, judge.limits, request, output_tokens=tokens, whole=True)
        if (said := json_object(reply.text, "pairs", cut_off=reply.cut_off)) is not None:
            return {
                (old - 1, new - 1): as_flag(entry.get("same")) is True
                for entry in as_list(said.get("pairs"))
                if isinstance(entry, dict)
                for old, new in product(as_numbers(entry.get("old")), as_numbers(entry.get("new")))
                if 0 < old <= len(gone) and 0 < new <= len(fresh)
            }
    return None


def _numbered(sides: Sequence[_Side], columns: Sequence[Column]) -> str:
    questions, lines = {column.name: column.question for column in columns}, []
    for number, (fact, value, unit, heading, quotes) in enumerate(sides, 1):
        asked = f"{questions[fact.column]} Answer: " if fact.column in questions else ""
        place = ", under ".join(filter(None, [fact.source, heading]))
        quoted = " ".join(quotes)
        lines.append(one_line(f"{number}. {asked}{in_words(value, unit)} ({place}: “{quoted}”)"))
    return "\n".join(lines)


def _by_their_words(gone: Sequence[Change], fresh: Sequence[Change]) -> Pairs:
    """Pair old and new facts by the terms that their quotes share.

    Code can't tell a rewording from a dropped "not", so it takes each pair for a change.
    """
    olds = [term_set(*fact.old_quotes) for fact in gone]
    news = [term_set(*fact.new_quotes) for fact in fresh]
    shares = {
        (old, new): len(olds[old] & news[new]) / max(1, len(olds[old] | news[new]))
        for old, new in product(range(len(olds)), range(len(news)))
    }
    pairs: Pairs = {}
    for old, new in sorted(shares, key=lambda pair: -shares[pair]):
        if shares[old, new] >= _LEAST_SHARED and not any(old == o or new == n for o, n in pairs):
            pairs[old, new] = False
    return pairs


def _has_the_same_figures(change: Change) -> bool:
    """Return whether each figure in the change is in both sides' quotes, or in neither's.

    If it isn't, the fact has changed, whatever the model says.
    """
    before, after = facts_in(*change.old_quotes), facts_in(*change.new_quotes)
    named = [*figures(str(change.old)), *figures(str(change.new))]
    return all(before.states(figure) == after.states(figure) for figure in named)
