"""The finishing chain: write the deliverable from the findings, then check its citations."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote as url_quoted

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.briefs import FinishingBrief
from taskmill_planner.chains.criteria import lacks_evidence
from taskmill_planner.chains.drafting import PURPOSE, Drafter
from taskmill_planner.evidence.check import Checker
from taskmill_planner.evidence.markers import without_markers
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.requests import Model, ModelError
from taskmill_planner.runtime import InSource
from taskmill_planner.text.language import language_of, phrases_for
from taskmill_planner.text.sentences import sentences
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Citation, Deliverable, Finding, Quote

_LONGEST_ANSWER_TOKENS = 150
_LONGEST_WHOLE_ANSWER = 200  # characters; a longer finding is answered by its opening
_MOST_LISTED = 20


class _Written(NamedTuple):
    answer: str
    body: str
    quotes: tuple[Quote, ...] = ()  # those that the body's markers point to


def finishing_chain(
    model: Model | None, in_source: InSource
) -> Runnable[FinishingBrief, Deliverable]:
    """With no model, or none that answers usefully, code assembles the findings."""

    def finish(brief: FinishingBrief) -> Deliverable:
        written = _write(model, brief)
        report = _with_appendices(written.body, brief)
        citations = [_cite(n, quote, in_source) for n, quote in enumerate(written.quotes, start=1)]
        mark = phrases_for(brief.objective).unverified
        for citation in citations:
            if not citation.verified:
                report = report.replace(f"[{citation.n}]", f"[{citation.n}] [{mark}]")
        return Deliverable(
            answer=clip(written.answer, _LONGEST_ANSWER_TOKENS),
            report=report,
            citations=tuple(citations),
            language=language_of(brief.objective),
        )

    return RunnableLambda(finish, name=PURPOSE)


def _write(model: Model | None, brief: FinishingBrief) -> _Written:
    needs_evidence = any(criterion.needs_evidence for criterion in brief.criteria)
    own_work = {task for c in brief.criteria if not c.needs_evidence for task in c.tasks}
    findings = [
        finding
        for finding in brief.findings
        if finding.counts(needs_evidence=needs_evidence) or finding.task_id in own_work
    ]
    if not findings:
        phrases = phrases_for(brief.objective)
        looked = brief.findings and lacks_evidence(brief.criteria, brief.findings)
        said = phrases.no_evidence if looked else phrases.nothing_done
        return _Written(said, said)
    is_the_deliverable = len(findings) == 1 and not needs_evidence
    written = _by_model(model, brief, findings) if model and not is_the_deliverable else None
    written = written or _by_code(findings)
    if not needs_evidence:
        return written
    answer = Checker(brief, Numbering()).mark_unstated(written.answer, written.quotes)
    return written._replace(answer=answer)


def _by_model(model: Model, brief: FinishingBrief, findings: Sequence[Finding]) -> _Written | None:
    shown = Numbering()
    try:
        draft = Drafter(model, brief, shown).draft(findings)
    except ModelError:
        return None
    answer, body = draft.answer or _opening(draft.body), draft.body or draft.answer
    if not body:
        return None
    if not any(finding.quotes for finding in findings):
        return _Written(answer, body)
    checked = Checker(brief, shown).check(body)
    return _Written(answer, checked.text, checked.quotes) if checked.quotes else None


def _by_code(findings: Sequence[Finding]) -> _Written:
    """Findings were checked when they were made, so they only need their numbers changed."""
    numbering = Numbering()
    texts = [numbering.adopt(finding) for finding in findings]
    plain = [finding.answer or without_markers(finding) for finding in findings]
    if len(findings) == 1:
        answer = plain[0] if len(plain[0]) <= _LONGEST_WHOLE_ANSWER else _opening(plain[0])
        return _Written(answer, texts[0], numbering.quotes)
    parts = [f"**{f.title}**\n\n{text}" for f, text in zip(findings, texts, strict=True)]
    return _Written("; ".join(map(_opening, plain)), "\n\n".join(parts), numbering.quotes)


def _with_appendices(body: str, brief: FinishingBrief) -> str:
    """Charts that the body doesn't show, then what the work couldn't do."""
    phrases, parts = phrases_for(brief.objective), [body]
    for name in brief.files:
        link = url_quoted(name)
        if name.endswith(".png") and f"{name})" not in body and f"{link})" not in body:
            parts.append(f"![{name}]({link})")
    lists = {
        phrases.gaps: [criterion.text for criterion in brief.criteria if not criterion.met],
        phrases.obstacles: list(dict.fromkeys(o for f in brief.findings for o in f.obstacles)),
        phrases.unread: list(brief.unread),
        phrases.assumptions: list(brief.assumptions),
    }
    for heading, items in lists.items():
        if len(items) > _MOST_LISTED:
            items = [*items[:_MOST_LISTED], f"… (+{len(items) - _MOST_LISTED})"]
        if items:
            parts += [f"## {heading}", "\n".join(f"- {one_line(item)}" for item in items)]
    return "\n\n".join(parts)


def _opening(text: str) -> str:
    return next((one_line(s) for s in sentences(text) if not s.startswith("#")), one_line(text))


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
