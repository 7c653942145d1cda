"""A report for a small model, which drops facts and invents others when it retells its sources.

Code gathers the sentences that matter, and sets them out by source or by date.
"""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import PurePosixPath
from statistics import mode

from taskmill_planner.briefs import TaskBrief
from taskmill_planner.chains.screening import Similarity
from taskmill_planner.small_model.chronology import When, first_date
from taskmill_planner.small_model.requests import asks_for_a_timeline, aspects
from taskmill_planner.small_model.salience import header_lines, salient
from taskmill_planner.text.language import phrases_for
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.words import escaped, names, one_line, term_set
from taskmill_planner.types import Finding, Observation, Outcome, Passage, Quote

_QUERY_TOKENS = 400
_BULLET = re.compile(r"^(?:[-*+•]\s+|・)")


def digest(
    search: Callable[[str], Observation], similarity: Similarity, brief: TaskBrief
) -> Outcome:
    task = brief.task
    found = [search(clip(query, _QUERY_TOKENS)) for query in (task.title, *aspects(task.title))]
    quotes = salient(task.title, _passages(found), similarity)
    if quotes and any(quote.passage.document for quote in quotes):
        # Corrections and follow-ups share words with what they follow, not with the request.
        found.append(search(clip(" ".join(quote.text for quote in quotes), _QUERY_TOKENS)))
        quotes = salient(task.title, _passages(found), similarity)
    subjects = set(names(task.title))
    if subjects and subjects <= set(found[0].unknown_names):
        quotes = []  # whatever was found is about something else
    ordered = _by_date(quotes) if asks_for_a_timeline(task.title) else None
    body, quotes = _timeline(ordered) if ordered else _sections(quotes)
    finding = Finding(
        task_id=task.id,
        title=task.title,
        text=f"{phrases_for(brief.objective).extracts}\n\n{body}" if quotes else "",
        found=bool(quotes),
        quotes=tuple(quotes),
        obstacles=tuple(dict.fromkeys(seen.text for seen in found if seen.failed)),
    )
    return Outcome(task=task, finding=finding)


def _passages(found: Sequence[Observation]) -> list[Passage]:
    return list(dict.fromkeys(passage for seen in found for passage in seen.passages))


def _sections(quotes: Sequence[Quote]) -> tuple[str, list[Quote]]:
    groups = [list(group) for _, group in groupby(quotes, lambda quote: quote.passage)]
    cited: list[Quote] = []
    lines: list[str] = []
    for label, same in groupby(_kin_together(groups), lambda group: _label(group[0].passage)):
        lines += ["", f"## {escaped(label)}", ""]
        lines += [f"- {_cited(quote, cited)}" for group in same for quote in group]
    return "\n".join(lines).strip(), cited


def _kin_together(groups: list[list[Quote]]) -> list[list[Quote]]:
    """Sources that alone share a name or a figure follow each other, the later one last."""
    marks = [_marks(group) for group in groups]
    rare = [{m for m in own if sum(m in other for other in marks) == 2} for own in marks]
    waiting, ordered = list(range(len(groups))), []
    while waiting:
        family = [at for at in waiting if at == waiting[0] or rare[at] & rare[waiting[0]]]
        waiting = [at for at in waiting if at not in family]
        ordered += sorted(family, key=lambda at: _dateline(groups[at][0].passage) or (0,))
    return [groups[at] for at in ordered]


def _marks(group: Sequence[Quote]) -> set[str]:
    text = " ".join(f"of {part}." for part in (_label(group[0].passage), *(q.text for q in group)))
    figures = {term for term in term_set(text) if term.isdigit() and len(term) > 2}
    named = [name for name in names(text) if not first_date(f"1 {name}")]
    return figures | term_set(*named)


def _label(passage: Passage) -> str:
    said = one_line(" · ".join(filter(None, [passage.heading, *header_lines(passage)[:3]])))
    dated = f" ({passage.published})" if passage.published else ""
    return (said or PurePosixPath(passage.source).name) + dated


def _dateline(passage: Passage) -> When | None:
    return first_date(" ".join([passage.published, *header_lines(passage), passage.heading]))


def _by_date(quotes: Sequence[Quote]) -> list[tuple[When, Quote]] | None:
    """A sentence without a date has that of the one before it, or of its source."""
    dated = []
    for passage, group in groupby(quotes, lambda quote: quote.passage):
        when = written = _dateline(passage)
        for quote in group:
            when = first_date(quote.text) or when
            if when and quote.text.rstrip(".:") != when.text:
                dated.append((when._replace(year=when.year or (written or when).year), quote))
    if len({when for when, _ in dated}) < 2:
        return None
    usual = mode([when.year for when, _ in dated if when.year] or [0])
    return sorted(dated, key=lambda pair: (pair[0].year or usual, *pair[0][1:3]))


def _timeline(ordered: Sequence[tuple[When, Quote]]) -> tuple[str, list[Quote]]:
    cited: list[Quote] = []
    lines = [
        f"- **{text}**: {' '.join(_cited(quote, cited) for _, quote in group)}"
        for text, group in groupby(ordered, lambda pair: pair[0].text)
    ]
    return "\n".join(lines), cited


def _cited(quote: Quote, cited: list[Quote]) -> str:
    cited.append(quote)
    return f"{escaped(_BULLET.sub('', one_line(quote.text)))} [{len(cited)}]"
