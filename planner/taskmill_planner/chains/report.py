"""This module is the finishing chain, which writes the deliverable and then checks its claims."""

from collections.abc import Sequence

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.briefs import FinishingBrief
from taskmill_planner.chains.criteria import lacks_evidence
from taskmill_planner.chains.draft import PURPOSE, Draft, Drafter
from taskmill_planner.chains.final_report import CitedDraft, deliver, opening
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.evidence.markers import TO_BE_CHECKED, markers_in, without_markers
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.requests import Model, ModelError
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.language import phrases_for
from taskmill_planner.text.strings import escaped
from taskmill_planner.types import Finding

_LONGEST_WHOLE_ANSWER = 200  # characters; a longer finding is answered by its opening


def finishing_chain(
    runtime: Runtime, writer: Model | None
) -> Runnable[FinishingBrief, Deliverable]:
    """Return the chain. With no writer, or none that answers usefully, code joins the findings."""

    def finish(brief: FinishingBrief) -> Deliverable:
        return deliver(runtime, writer, brief, _write(writer, brief)).deliverable

    return RunnableLambda(finish, name=PURPOSE)


def _write(writer: Model | None, brief: FinishingBrief) -> CitedDraft:
    needs_evidence = any(criterion.needs_evidence for criterion in brief.criteria)
    own_work = {task for c in brief.criteria if not c.needs_evidence for task in c.tasks}
    findings = [
        finding
        for finding in brief.findings
        if finding.counts(needs_evidence=needs_evidence) or finding.task_id in own_work
    ]
    shown = Numbering()
    if not findings:
        phrases = phrases_for(brief.objective)
        looked = brief.findings and lacks_evidence(brief.criteria, brief.findings)
        said = phrases.no_evidence if looked else phrases.nothing_done
        return CitedDraft(Draft(said, said), shown, brief.objective, makes_claims=False)
    is_the_deliverable = len(findings) == 1 and not needs_evidence
    draft = _by_model(writer, brief, findings, shown) if writer and not is_the_deliverable else None
    has_quotes = any(finding.quotes for finding in findings)
    return CitedDraft(draft or assembled(findings, shown), shown, brief.objective, has_quotes)


def _by_model(
    writer: Model, brief: FinishingBrief, findings: Sequence[Finding], shown: Numbering
) -> Draft | None:
    try:
        answer, body, is_cut = Drafter(writer, brief, shown).draft(findings)
    except ModelError:
        return None
    draft = Draft(answer or opening(body), body or answer, is_cut)
    if not draft.body:
        return None
    if shown.quotes and not markers_in(draft.body):
        return None  # it cites nothing, and the findings themselves do
    return draft


def assembled(findings: Sequence[Finding], shown: Numbering) -> Draft:
    texts = [shown.adopt(finding) for finding in findings]
    plain = [f.answer or without_markers(f).replace(TO_BE_CHECKED, "") for f in findings]
    is_cut = any(finding.is_cut for finding in findings)
    if len(findings) == 1:
        is_short = len(plain[0]) <= _LONGEST_WHOLE_ANSWER
        return Draft(plain[0] if is_short else opening(plain[0]), texts[0], is_cut)
    parts = [f"**{escaped(f.title)}**\n\n{text}" for f, text in zip(findings, texts, strict=True)]
    return Draft("; ".join(map(opening, plain)), "\n\n".join(parts), is_cut)
