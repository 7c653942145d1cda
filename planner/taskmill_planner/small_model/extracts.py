"""This module makes a small model's reports and summaries out of the sources' own sentences."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePosixPath

from taskmill_planner.briefs import TaskBrief
from taskmill_planner.chains.execution import QUERY_TOKENS
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model.guesses import lacks_every_name
from taskmill_planner.small_model.phrases import phrase
from taskmill_planner.small_model.salience import header_lines, representative, salient
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import escaped, one_line
from taskmill_planner.types import Finding, Observation, Passage, Quote

_BULLET = re.compile(r"^(?:[-*+•]\s+|・)")
_MOST_FILES = 30
_MOST_PARTS = 12  # the most parts that are read of one file
_SENTENCES_OF_ONE_FILE = 12
_SENTENCES_IN_ALL = 36


def report_on(runtime: Runtime, brief: TaskBrief, seen: Observation) -> Finding:
    request, hits = brief.task.title, list(seen.passages)
    if lacks_every_name(request, hits):
        return brief.task.finding("")  # whatever was found is about something else
    quotes = salient(request, hits, runtime.similarity)
    if any(quote.passage.document for quote in quotes):
        hits += _follow_ups(runtime, brief, quotes)
        quotes = salient(request, list(dict.fromkeys(hits)), runtime.similarity)
    return _set_out(brief, quotes)


def _follow_ups(runtime: Runtime, brief: TaskBrief, quotes: Sequence[Quote]) -> Sequence[Passage]:
    """Search again with the quotes as the query, to find later corrections to them.

    Corrections share words with what they correct, not with the request.
    """
    query = clip(" ".join(quote.text for quote in quotes), QUERY_TOKENS)
    return runtime.call(brief.sources.searches[0], query=query).passages


def summarize(runtime: Runtime, brief: TaskBrief, files: Sequence[str]) -> Finding:
    """Return a summary made of sentences from all through each file.

    The files are read directly, because no search could find what a summary needs.
    """
    chosen, quotes = files[:_MOST_FILES], []
    for name in chosen:
        most = min(_SENTENCES_OF_ONE_FILE, _SENTENCES_IN_ALL // len(chosen))
        quotes += representative(_read(runtime, name, most), most)
    finding = _set_out(brief, quotes)
    if left_out := files[_MOST_FILES:]:
        said = (
            f"A summary by a small model covers {_MOST_FILES} files, and ends before {left_out[0]}."
        )
        return finding.model_copy(update={"obstacles": (said,)})
    return finding


def _read(runtime: Runtime, name: str, most_parts: int) -> list[Passage]:
    """Return a file's passages. Of a long file, only evenly spaced parts are read."""
    first = runtime.call("ReadFile", name=name)
    total = first.part.total if first.part else 1
    count = min(total, most_parts, _MOST_PARTS)
    numbers = [1 + step * (total - 1) // (count - 1) for step in range(1, count)]
    rest = [runtime.call("ReadFile", name=name, part=number) for number in numbers]
    return [passage for seen in (first, *rest) for passage in seen.passages]


def _set_out(brief: TaskBrief, quotes: Sequence[Quote]) -> Finding:
    if not quotes:
        return brief.task.finding("")
    numbering, lines = Numbering(), [phrase("extracts", brief.objective)]
    for label, group in groupby(quotes, lambda quote: _label(quote.passage)):
        lines += ["", f"## {escaped(label)}", ""]
        for quote in group:
            said = escaped(_BULLET.sub("", one_line(quote.text)))
            lines.append(f"- {said}{numbering.cite([quote])}")
    return brief.task.finding("\n".join(lines), numbering.quotes)


def _label(passage: Passage) -> str:
    """Return the heading under which a passage's quotes are listed.

    A short note is labelled by its sender or date, and a page of a longer file by the file.
    """
    headers = [] if passage.location else header_lines(passage)[:3]
    said = one_line(" · ".join(filter(None, [passage.heading, *headers])))
    dated = f" ({passage.published})" if passage.published else ""
    return (said or PurePosixPath(passage.source).name) + dated
