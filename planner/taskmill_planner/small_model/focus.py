"""This module chooses the two or three passages that a small model reads, as more distract it."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from taskmill_planner.text.words import names, term_set
from taskmill_planner.types import Observation, Passage

_HITS_CONSIDERED = 3
_SHARE_OF_A_REWRITE = 0.5


def focused(seen: Observation, query: str) -> Observation:
    from_the_web = [p for p in seen.passages if p.retrieved and not p.document]
    others = [passage for passage in seen.passages if passage not in from_the_web]
    # Where one passage leads to another, Search has put the two first.
    chosen = others[:2] if seen.links else _best_two(others, query)
    links, named = seen.links, _named_by(query, others)
    if len(named) == 2 and {p.heading for p in named} != {p.heading for p in chosen}:
        chosen, links = named, ()
    chosen += _most_current(from_the_web, query)
    return Observation(passages=tuple(chosen), links=links, error=seen.error, failed=seen.failed)


def _named_by(query: str, ranking: Sequence[Passage]) -> list[Passage]:
    """Return the first hit under each heading that the query spells out in full.

    A query that names two headings is about those two, even if a namesake ranks higher.
    """
    asked = term_set(query)
    named: dict[str, Passage] = {}
    for passage in ranking[:_HITS_CONSIDERED]:
        if set() < term_set(passage.heading) <= asked:
            named.setdefault(passage.heading, passage)
    return list(named.values())


def _best_two(ranking: Sequence[Passage], query: str) -> list[Passage]:
    """Return the first passage, and perhaps a second that is on the query's subject.

    The second must match a term that the first lacks, or match the same terms.
    """
    asked, subjects = term_set(query), [term_set(name) for name in names(query)]
    for other in ranking[1:_HITS_CONSIDERED]:
        first, matched = asked & _terms(ranking[0]), asked & _terms(other)
        on_subject = not subjects or any(len(name & matched) * 2 > len(name) for name in subjects)
        if on_subject and (matched - first or matched == first):
            return [ranking[0], other]
    return list(ranking[:1])


def _most_current(ranking: Sequence[Passage], query: str) -> list[Passage]:
    """Return the best one or two passages, leaving out older versions of a page.

    A small model takes any figure that it sees, so it gets no old version and no padding.
    """
    asked = term_set(query)
    current = [p for p in ranking if not any(_replaces(other, p, asked) for other in ranking)]
    return _best_two(current, query)


def _replaces(new: Passage, old: Passage, asked: set[str]) -> bool:
    """Return whether `new` is a later version of `old`.

    It must be newer, use much the same words, and have every query term that the old one has.
    """
    if not (old.published and new.published > old.published):
        return False
    had, has = _terms(old), _terms(new)
    wording = {term for term in had if not term.isdigit()}
    return asked & had <= has and len(wording & has) >= _SHARE_OF_A_REWRITE * len(wording)


def _terms(passage: Passage) -> set[str]:
    title = passage.heading or PurePosixPath(passage.source).stem
    return term_set(title, passage.text, passage.published[:4])
