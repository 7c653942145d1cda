"""The finishing chain: write the deliverable from the findings, then check its citations."""

from collections.abc import Callable
from urllib.parse import quote as url_quoted

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.briefs import FinishingBrief
from taskmill_planner.chains.criteria import lacks_evidence
from taskmill_planner.chains.drafting import PURPOSE, Drafter
from taskmill_planner.evidence.ledger import Ledger, without_markers
from taskmill_planner.llm.requests import Model, ModelError
from taskmill_planner.text.language import phrases_for, same_script
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.words import one_line, sentences
from taskmill_planner.types import Citation, Deliverable, Quote

InSource = Callable[[Quote], bool]

_LONGEST_ANSWER_TOKENS = 150
_MOST_LISTED = 20


def finishing_chain(
    model: Model | None, in_source: InSource
) -> Runnable[FinishingBrief, Deliverable]:
    """With no model, or none that answers usefully, code assembles the findings."""

    def finish(brief: FinishingBrief) -> Deliverable:
        answer, body, quotes = _Writer(model, brief).write()
        phrases = phrases_for(brief.objective)
        gaps = [criterion.text for criterion in brief.criteria if not criterion.met]
        obstacles = list(dict.fromkeys(said for f in brief.findings for said in f.obstacles))
        charts = {name: url_quoted(name) for name in brief.files if name.endswith(".png")}
        report = body + "".join(
            f"\n\n![{name}]({link})"
            for name, link in charts.items()
            if f"{name})" not in body and f"{link})" not in body
        )
        report += _appendix(phrases.gaps, gaps) + _appendix(phrases.obstacles, obstacles)
        report += _appendix(phrases.unread, brief.unread)
        citations = tuple(_cite(n, quote, in_source) for n, quote in enumerate(quotes, start=1))
        for citation in citations:
            if not citation.verified:
                report = report.replace(f"[{citation.n}]", f"[{citation.n}] [{phrases.unverified}]")
        return Deliverable(answer=answer, report=report, citations=citations)

    return RunnableLambda(finish, name=PURPOSE)


class _Writer:
    def __init__(self, model: Model | None, brief: FinishingBrief) -> None:
        self._model, self._brief = model, brief
        self._ledger = Ledger(brief.objective, brief.today)
        self._needs_evidence = any(criterion.needs_evidence for criterion in brief.criteria)
        own_work = {task for c in brief.criteria if not c.needs_evidence for task in c.tasks}
        self._findings = [
            finding
            for finding in brief.findings
            if finding.counts(needs_evidence=self._needs_evidence) or finding.task_id in own_work
        ]

    def write(self) -> tuple[str, str, tuple[Quote, ...]]:
        """The answer, the report's body, and the quotes that its markers point to."""
        brief = self._brief
        if not self._findings:
            phrases = phrases_for(brief.objective)
            looked = brief.findings and lacks_evidence(brief.criteria, brief.findings)
            said = phrases.no_evidence if looked else phrases.nothing_done
            return said, said, ()
        try:
            written = self._by_model(self._model) if self._model else None
        except ModelError:
            written = None
        answer, body, quotes = written or self._by_code()
        if self._needs_evidence:
            answer = self._ledger.mark_unstated(answer, quotes)
        return clip(answer, _LONGEST_ANSWER_TOKENS), body, quotes

    def _by_model(self, model: Model) -> tuple[str, str, tuple[Quote, ...]] | None:
        if self._brief.limits.compact or (len(self._findings) == 1 and not self._needs_evidence):
            return None  # the findings are the deliverable
        answer, body = Drafter(model, self._brief, self._ledger).draft(self._findings)
        answer, body = answer or _opening(body), body or answer
        if not body or not same_script(body, self._brief.objective):
            return None
        checked = self._ledger.check(body)
        if not any(finding.quotes for finding in self._findings):
            return answer, body, ()
        return (answer, *checked) if checked.quotes else None

    def _by_code(self) -> tuple[str, str, tuple[Quote, ...]]:
        """Findings were checked when they were made, so they only need their numbers changed."""
        ledger = Ledger(self._brief.objective)
        texts = [ledger.adopt(finding) for finding in self._findings]
        plain = [finding.answer or without_markers(finding) for finding in self._findings]
        if len(texts) == 1:
            short = len(plain[0]) <= 200
            return plain[0] if short else _opening(plain[0]), texts[0], ledger.quotes
        parts = [f"**{f.title}**\n\n{text}" for f, text in zip(self._findings, texts, strict=True)]
        return "; ".join(map(_opening, plain)), "\n\n".join(parts), ledger.quotes


def _opening(text: str) -> str:
    return next((one_line(s) for s in sentences(text) if not s.startswith("#")), one_line(text))


def _appendix(heading: str, items: list[str] | tuple[str, ...]) -> str:
    more = [f"… (+{len(items) - _MOST_LISTED})"] * (len(items) > _MOST_LISTED)
    lines = [f"- {one_line(item)}" for item in (*items[:_MOST_LISTED], *more)]
    return f"\n\n## {heading}\n\n" + "\n".join(lines) if items else ""


def _cite(number: int, quote: Quote, in_source: InSource) -> Citation:
    return Citation(
        n=number,
        source=quote.passage.source,
        quote=quote.text,
        verified=in_source(quote),
        location=quote.location,
        passage=quote.passage.text,
        published=quote.passage.published or None,
        retrieved=quote.passage.retrieved or None,
    )
