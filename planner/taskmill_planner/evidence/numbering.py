"""The sentences that may be cited, each under its number."""

from collections.abc import Iterable

from taskmill_planner.evidence.computed import was_computed
from taskmill_planner.evidence.markers import MARKER, as_markers, pointed_to
from taskmill_planner.text.sentences import sentences
from taskmill_planner.types import Finding, Link, Observation, Passage, Quote


def quotes_of(passage: Passage) -> list[Quote]:
    """Its lines, if each has a location of its own, as rows do. Otherwise its sentences."""
    texts = passage.text.split("\n") if passage.line_locations else sentences(passage.text)
    return [Quote(passage=passage, text=text) for text in texts]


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
        return MARKER.sub(lambda m: self.cite(pointed_to(m[0], finding.quotes)), finding.text)

    def admit(self, observation: Observation, objective: str) -> None:
        """Number a tool's sentences, apart from output that its program merely typed."""
        self._links += observation.links
        for finding in observation.findings:
            self.cite(finding.quotes)
        for passage in observation.passages:
            quotes = quotes_of(passage)
            if passage.code:
                known = [objective, *(quote.text for quote in self.numbers)]
                quotes = [quote for quote in quotes if was_computed(quote, known)]
            self.cite(quotes)

    def with_links(self, quotes: list[Quote]) -> list[Quote]:
        """A fact that was found through another sentence rests on that sentence too."""
        passages = {quote.passage for quote in quotes}
        return [*(link.quote for link in self._links if link.target in passages), *quotes]
