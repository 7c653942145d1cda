"""This module numbers the sentences that may be cited."""

import re
from collections.abc import Iterable

from taskmill_planner.evidence.computed import computed_lines
from taskmill_planner.evidence.markers import TO_BE_CHECKED, as_markers, pointed_to, replace_markers
from taskmill_planner.text.sentences import sentences
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import SNIPPET, Finding, Link, Observation, Passage, Quote


def quotes_of(passage: Passage) -> list[Quote]:
    """Return a passage's sentences, or its lines if each has a location of its own, as rows do."""
    texts = passage.text.split("\n") if passage.line_locations else sentences(passage.text)
    return [Quote(passage=passage, text=text) for text in texts]


def neighbours(quote: Quote) -> tuple[str, str]:
    """Return the sentences before and after a quote, or the header if it is a table's row."""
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
        self._quotes: list[Quote] = []
        self._on_the_web: dict[tuple[str, str], int] = {}  # by page and wording
        self._links: list[Link] = []

    @property
    def quotes(self) -> tuple[Quote, ...]:
        return tuple(self._quotes)

    def number(self, quote: Quote) -> int:
        """Return a quote's number. A snippet's sentence shares one with that of its page."""
        if quote not in self.numbers:
            self.numbers[quote] = self._twin_of(quote) or self._next(quote)
        return self.numbers[quote]

    def _twin_of(self, quote: Quote) -> int | None:
        number = self._on_the_web.get((quote.passage.source, one_line(quote.text)))
        if number is None or quote.passage.location == SNIPPET:
            return number
        if self._quotes[number - 1].passage.location != SNIPPET:
            return None
        # The page's quote replaces the snippet's, as it has the text around it.
        self._quotes[number - 1] = quote
        return number

    def _next(self, quote: Quote) -> int:
        self._quotes.append(quote)
        if quote.passage.retrieved:
            place = quote.passage.source, one_line(quote.text)
            self._on_the_web.setdefault(place, len(self._quotes))
        return len(self._quotes)

    def cite(self, quotes: Iterable[Quote]) -> str:
        """Return the quotes' markers. A quote that has no number yet gets the next one."""
        return as_markers(dict.fromkeys(map(self.number, quotes)))

    def adopt(self, finding: Finding) -> str:
        """Return the finding's text, with its own markers changed to these numbers."""
        text = finding.text.replace(TO_BE_CHECKED, "")
        if not finding.quotes:
            return text
        return replace_markers(text, lambda m: self.cite(pointed_to(m, finding.quotes)))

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
        """Return the quotes, after the sentences through which a search reached them."""
        passages = {quote.passage for quote in quotes}
        return [*(link.quote for link in self._links if link.target in passages), *quotes]
