"""This module checks a draft, numbers its citations, and adds what the work couldn't do."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote as url_quoted

from taskmill_planner.briefs import FinishingBrief
from taskmill_planner.chains.claim_check import ClaimCheck, Text
from taskmill_planner.chains.draft import Draft
from taskmill_planner.deliverable import Citation, Claim, Deliverable, Verdict
from taskmill_planner.evidence.check import Placed
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.evidence.spans import spans_of
from taskmill_planner.llm.requests import Model
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.language import Phrases, language_of, phrases_for
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import escaped, one_line
from taskmill_planner.types import Quote

_LONGEST_ANSWER_TOKENS = 150
_MOST_LISTED = 20
_FAILED = (Verdict.CONTRADICTED, Verdict.UNSUPPORTED)


class CitedDraft(NamedTuple):
    draft: Draft
    shown: Numbering  # what its markers point to
    question: str  # the question that the text replies to
    makes_claims: bool  # False for a creative text, such as a haiku
    is_a_report: bool = True  # False for a reply in a conversation


class Delivered(NamedTuple):
    deliverable: Deliverable
    quotes: tuple[Quote, ...]  # one for each citation


def deliver(
    runtime: Runtime, writer: Model | None, brief: FinishingBrief, script: CitedDraft
) -> Delivered:
    phrases, used = phrases_for(brief.objective), Numbering()
    review = ClaimCheck(runtime, brief, script.shown, script.question)
    answer, body = Text(script.draft.answer), Text(script.draft.body)
    files = {draft.title: Text(script.shown.adopt(draft)) for draft in brief.drafts}
    if script.makes_claims:
        review.check(answer, [body, *files.values()], writer)
    elif files:
        review.check(Text(""), list(files.values()), writer)

    words = review.checker.marked(body.words, body.claims, used) or phrases.no_evidence
    claims = _claims(body, used)
    bottom_line = review.checker.bare(answer.words) if answer.claims else answer.words
    failure = next((c.statement for c in answer.claims if c.statement.failed), None)
    bottom_line = clip(bottom_line or opening(review.checker.bare(words)), _LONGEST_ANSWER_TOKENS)
    if failure:
        bottom_line += review.checker.mark
    elif script.makes_claims and answer.claims and runtime.judge is None:
        bottom_line += f" [{phrases.only_quotes}]"
    elif any(claim.statement.verdict is Verdict.UNCHECKED for claim in answer.claims):
        bottom_line += review.checker.unchecked_mark
    if any(c.statement.failed or c.statement.verdict is Verdict.UNCHECKED for c in answer.claims):
        claims += [c for c in _claims(answer, used) if c.text not in {o.text for o in claims}]
    is_unjudged = runtime.judge is None and any(
        claim.verdict is Verdict.UNCHECKED and claim.citations for claim in claims
    )
    notes = [phrases.no_judge * is_unjudged, phrases.cut_off * script.draft.is_cut]
    report = [words, *notes, *_charts(words, brief), brief.coverage]
    report += _lists(brief, phrases)
    checks = _list(phrases.failed_claims, _failures(claims, phrases))
    checks += _list(phrases.read_for_absence, _absences([*answer.claims, *body.claims]))
    if script.is_a_report or review.judge.ran_out:
        checks += _tally(claims, phrases, ran_out=review.judge.ran_out)

    texts = {}
    for name, text in files.items():
        marked = review.checker.marked(text.words, text.claims, used)
        own = _claims(text, used, name)
        ending = [*_list(phrases.failed_claims, _failures(own, phrases))]
        ending += _tally(own, phrases, ran_out=review.judge.ran_out)
        texts[name] = "\n\n".join([marked, *ending])
        claims += own

    is_contradicted = failure is not None and failure.verdict is Verdict.CONTRADICTED
    deliverable = Deliverable(
        answer=bottom_line,
        report="\n\n".join(filter(None, [*report, *checks])),
        body_end=len(words),
        checks="\n\n".join(checks),
        citations=tuple(
            Citation.of(n, q, review.in_source(q)) for n, q in enumerate(used.quotes, 1)
        ),
        claims=tuple(claims),
        contradiction=(failure.reason or failure.text) if failure and is_contradicted else "",
        is_groundless=failure is not None and all(claim.verdict in _FAILED for claim in claims),
        texts=texts,
        is_cut=script.draft.is_cut,
        language=language_of(brief.objective),
    )
    return Delivered(deliverable, used.quotes)


def opening(text: str) -> str:
    """Return a text's first sentence that is no title."""
    spans = (span for span in spans_of(text) if not (span.is_a_title or span.is_a_cell))
    return one_line(next((text[span.start : span.end] for span in spans), text))


def _claims(text: Text, used: Numbering, file: str | None = None) -> list[Claim]:
    return [
        Claim(
            text=one_line(found.text),
            citations=tuple(map(used.number, found.quotes)),
            verdict=found.verdict,
            reason=found.reason,
            file=file,
        )
        for _, found, _ in text.claims
        if found.verdict
    ]


def _charts(body: str, brief: FinishingBrief) -> list[str]:
    """Return a link to each chart, unless the writer has placed those that it wants."""
    links = {name: url_quoted(name) for name in brief.files if name.endswith(".png")}
    if any(f"{name})" in body or f"{link})" in body for name, link in links.items()):
        return []
    return [f"![{name}]({link})" for name, link in links.items()]


def _lists(brief: FinishingBrief, phrases: Phrases) -> list[str]:
    met = (obstacle for finding in brief.findings for obstacle in finding.obstacles)
    obstacles = list(dict.fromkeys([*brief.obstacles, *met]))
    return [
        *_list(phrases.gaps, brief.gaps),
        *_list(phrases.obstacles, obstacles),
        *_list(phrases.completeness, brief.doubts),
        *_list(phrases.failed_rows, brief.failed_rows),
        *_list(phrases.unread, brief.unread),
        *_list(phrases.assumptions, brief.assumptions),
    ]


def _failures(claims: Sequence[Claim], phrases: Phrases) -> list[str]:
    names = dict(zip(Verdict, phrases.verdicts, strict=True))
    return [
        f"“{clip(claim.text.replace('**', ''), 60)}” ({names[claim.verdict]}). {claim.reason}"
        for claim in claims
        if claim.verdict in _FAILED
    ]


def _absences(claims: Sequence[Placed]) -> list[str]:
    """Return what was read for each claim of absence that stands, or why nothing was."""
    found = (claim.statement for claim in claims if claim.statement.is_of_absence)
    said = {s.text.rstrip(".。"): s.reason for s in found if not s.failed}
    by_reason: dict[str, list[str]] = {}
    for text, reason in said.items():
        by_reason.setdefault(reason, []).append(f"“{clip(text.replace('**', ''), 60)}”")
    return [f"{', '.join(texts)} {reason}" for reason, texts in by_reason.items()]


def _list(heading: str, items: Sequence[str]) -> list[str]:
    lines = [f"- {escaped(one_line(item))}" for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        lines.append(f"- … (+{len(items) - _MOST_LISTED})")
    return [f"## {heading}", "\n".join(lines)] if lines else []


def _tally(claims: Sequence[Claim], phrases: Phrases, *, ran_out: bool) -> list[str]:
    counts = Counter(claim.verdict for claim in claims)
    named = zip(Verdict, phrases.verdicts, strict=True)
    said = ", ".join(f"{counts[verdict]:,} {name}" for verdict, name in named if counts[verdict])
    note = f" {phrases.out_of_budget}" if ran_out else ""
    return [f"{phrases.claims}: {said}.{note}"] if claims else []
