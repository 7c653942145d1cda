"""The sentences that may be cited, each under its number."""

import re
from collections.abc import Iterable

from taskmill_planner.evidence.computed import computed_lines
from taskmill_planner.evidence.markers import as_markers, pointed_to, replace_markers
from taskmill_planner.text.sentences import sentences
from taskmill_planner.types import Finding, Link, Observation, Passage, Quote


def quotes_of(passage: Passage) -> list[Quote]:
    """Its lines, if each has a location of its own, as rows do. Otherwise its sentences."""
    texts = passage.text.split("\n") if passage.line_locations else sentences(passage.text)
    return [Quote(passage=passage, text=text) for text in texts]


def neighbours(quote: Quote) -> tuple[str, str]:
    """The sentences before and after it in its passage; of a Markdown table's row, the header."""
    texts = [] if quote.passage.line_locations else sentences(quote.passage.text)
    if quote.text not in texts or quote.passage.code:
        return "", ""
    at = texts.index(quote.text)
    rules = [n for n in range(1, at) if re.fullmatch(r"\|[ :|-]+", texts[n])]
    if rules and quote.text.startswith("|"):
        return texts[rules[-1] - 1], ""
    return "".join(texts[at - 1 : at] if at else ()), "".join(texts[at + 1 : at + 2])


class Numbering:
    def __init__(self) -> None:
        self.numbers: dict[Quote, int] = {}
        self._links: list[Link] = []

    @property
    def quotes(self) -> tuple[Quote, ...]:
        return tuple(self.numbers)

    def number(self, quote: Quote) -> int:
        return self.numbers.setdefault(quote, len(self.numbers) + 1)

    def cite(self, quotes: Iterable[Quote]) -> str:
        """Their markers. A quote that has no number yet gets the next one."""
        return as_markers(map(self.number, dict.fromkeys(quotes)))

    def adopt(self, finding: Finding) -> str:
        """The finding's text, with its own markers changed to these numbers."""
        if not finding.quotes:
            return finding.text
        return replace_markers(finding.text, lambda m: self.cite(pointed_to(m, finding.quotes)))

    def admit(self, observation: Observation, objective: str) -> None:
        """Number a tool's sentences, apart from output that its program merely typed."""
        self._links += observation.links
        for finding in observation.findings:
            self.cite(finding.quotes)
        for passage in observation.passages:
            quotes = quotes_of(passage)
            if passage.code:
                known = {text for q in self.numbers for text in (q.text, q.passage.heading)}
                quotes = computed_lines(quotes, [objective, *sorted(known)])
            self.cite(quotes)

    def with_links(self, quotes: list[Quote]) -> list[Quote]:
        """A fact that was found through another sentence rests on that sentence too."""
        passages = {quote.passage for quote in quotes}
        return [*(link.quote for link in self._links if link.target in passages), *quotes]
