"""This module compares two reports by the quotes of their claims, however those are worded."""

from collections.abc import Iterator
from itertools import filterfalse
from typing import NamedTuple

from taskmill.steps.changes.runs import ComparedRun, JudgeIfAny
from taskmill_planner.chains.comparison import compare_claims, without_rewordings
from taskmill_planner.deliverable import Change, Changes, Citation, Verdict

_FAILED = (Verdict.CONTRADICTED, Verdict.UNSUPPORTED)


class _Fact(NamedTuple):
    text: str
    cited: tuple[Citation, ...]
    has_failed: bool

    @property
    def quotes(self) -> tuple[str, ...]:
        return tuple(citation.quote for citation in self.cited)

    @property
    def heading(self) -> str:
        return self.cited[0].heading or ""

    def as_old(self) -> Change:
        source = self.cited[0].source
        return Change(
            source=source, old=self.text, old_quotes=self.quotes, old_heading=self.heading
        )

    def as_new(self) -> Change:
        return Change(
            source=self.cited[0].source,
            new=self.text,
            new_quotes=self.quotes,
            new_heading=self.heading,
            unverified=self.has_failed,
        )


def compare(old: ComparedRun, new: ComparedRun, judge: JudgeIfAny) -> Changes:
    lacking = [fact.as_old() for fact in _lacking(old, new) if not fact.has_failed]
    unseen = [fact.source for fact in lacking if new.did_not_look_at(fact.source)]
    gone = [fact for fact in lacking if fact.source not in unseen]
    fresh = [fact.as_new() for fact in _lacking(new, old)]
    text = new.objective.text
    changes = compare_claims(
        judge() if gone and fresh else None, text, old.objective.id, gone, fresh
    )
    if doubted := list(_read_differently(old, new)):
        changed = (*changes.changed, *without_rewordings(judge(), text, doubted))
        changes = changes.model_copy(update={"changed": changed})
    still = sorted(filter(new.did_not_look_at, old.still_not_compared & new.unreadable.keys()))
    return changes.model_copy(update={"not_compared": tuple(dict.fromkeys([*unseen, *still]))})


def with_new_files(changes: Changes, old: ComparedRun, new: ComparedRun) -> Changes:
    """Name each new file from which no change came, and each changed one that can't be read."""
    told = {change.source for change in changes.all} | set(changes.not_compared)
    before = {file.name: file.digest for file in old.files}
    others = [
        file
        for file in new.files
        if file.name not in told and file.digest not in old.contents
        if before.get(file.name) != file.digest
    ]
    added = [Change(source=file.name) for file in others if file.name not in before]
    unread = [file.name for file in others if new.did_not_look_at(file.name)]
    more = {"added": (*changes.added, *added), "not_compared": (*changes.not_compared, *unread)}
    return changes.model_copy(update=more)


def _facts(run: ComparedRun) -> Iterator[_Fact]:
    assert run.deliverable is not None
    by_number = {citation.n: citation for citation in run.deliverable.citations}
    for claim in run.deliverable.claims:
        if cited := tuple(by_number[n] for n in claim.citations if n in by_number):
            yield _Fact(claim.text, cited, claim.verdict in _FAILED)


def _lacking(own: ComparedRun, other: ComparedRun) -> Iterator[_Fact]:
    """Yield each fact with those of its quotes that the other run's sources lack.

    If the objective depends on the day, a fact may come or go though its sources stay the same.
    """
    is_dated = own.objective.depends_on_today or other.objective.depends_on_today
    theirs = {(c.source, c.quote) for fact in _facts(other) for c in fact.cited}

    def is_there(cited: Citation) -> bool:
        if is_dated and (cited.source, cited.quote) not in theirs:
            return False
        return other.holds(cited.source, cited.quote, cited.heading, own)

    told = set()
    for fact in sorted(_facts(own), key=lambda fact: fact.has_failed):
        cited = tuple(filterfalse(is_there, fact.cited))
        if cited and cited not in told:
            told.add(cited)
            yield fact._replace(cited=cited)


def _read_differently(old: ComparedRun, new: ComparedRun) -> Iterator[Change]:
    """Yield the facts whose quotes are the same, though the text around them and the words differ.

    A label above a list may be all that changed.
    """

    def key(fact: _Fact) -> tuple[str, str, tuple[str, ...]]:
        return fact.cited[0].source, fact.heading, fact.quotes

    earlier = list(_facts(old))
    before, said = {key(fact): fact for fact in earlier[::-1]}, {fact.text for fact in earlier}
    for fact in _facts(new):
        twin = before.pop(key(fact), None)
        if twin and fact.text not in said and _surroundings(twin) != _surroundings(fact):
            sides = twin.as_old().model_dump(include={"old", "old_quotes", "old_heading"})
            yield fact.as_new().model_copy(update=sides)


def _surroundings(fact: _Fact) -> list[str]:
    return [citation.passage for citation in fact.cited]
