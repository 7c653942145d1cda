"""This module has a model write the report, in one call or else section by section."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from langchain_core.messages import AIMessage, HumanMessage

from taskmill_planner.briefs import FinishingBrief
from taskmill_planner.evidence.markers import markers_in
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.replies import as_text, is_bare_json, json_object
from taskmill_planner.llm.requests import Model, ModelError, Reply, Request, ask, continued
from taskmill_planner.llm.templates import section
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_files, render_finding
from taskmill_planner.text.sizes import estimate_tokens, squeeze
from taskmill_planner.text.words import terms
from taskmill_planner.types import Finding

PURPOSE = "finishing"
_ANSWER_LINE = re.compile(r"^\W{0,4}answer\W{0,3}[:：]\**[ \t]*(.*)$", re.IGNORECASE | re.MULTILINE)
_NO_SECTIONS = re.compile(r"^\W{0,4}SECTIONS: none\W*\Z", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"^#{1,6}\s.*", re.MULTILINE)
_LEAST_TERMS_IN_A_REPEAT = 4


class Draft(NamedTuple):
    """A report before its check. Its markers are the numbers that the model was shown."""

    answer: str
    body: str
    is_cut: bool = False  # at the output limit, even after it was asked to go on


class Drafter:
    def __init__(self, model: Model, brief: FinishingBrief, shown: Numbering) -> None:
        self._model, self._brief, self._shown = model, brief, shown

    def draft(self, findings: Sequence[Finding]) -> Draft:
        """Write the report. The opening comes first, in case the budget ends before the rest."""
        batches = list(self._batches(findings))
        if len(batches) == 1:
            return self._write("finishing", findings)
        answer, opening, is_cut = self._write("opening", findings)
        if whole := _NO_SECTIONS.search(opening):  # the user asked for a short text
            return Draft(answer, opening[: whole.start()].strip(), is_cut)
        sections: list[str] = []
        with suppress(ModelError):
            for batch in batches:
                sections.append(self._section(batch, sections) or self._as_found(batch))
        sections += map(self._as_found, batches[len(sections) :])
        new = [text for text in dict.fromkeys(sections) if text != opening]
        return Draft(answer, f"{opening}\n\n{_without_repeats(new)}".strip(), is_cut)

    def _batches(self, findings: Sequence[Finding]) -> Iterator[list[Finding]]:
        """Group findings by what one call can read and retell, keeping a criterion's together."""
        groups: dict[int, list[Finding]] = {}
        criteria = list(enumerate(self._brief.criteria))
        for finding in findings:
            served = next((n for n, c in criteria if finding.task_id in c.tasks), len(criteria))
            groups.setdefault(served, []).append(finding)
        batch: list[Finding] = []
        for _, group in sorted(groups.items()):
            for piece in [group] if self._fits(group) else [[finding] for finding in group]:
                if batch and not self._fits(batch + piece):
                    yield batch
                    batch = []
                batch += piece
        yield batch

    def _fits(self, findings: Sequence[Finding]) -> bool:
        limits = self._brief.limits
        read = sum(estimate_tokens(render_finding(finding, self._shown)) for finding in findings)
        retold = sum(estimate_tokens(finding.text) for finding in findings)
        room = (limits.window_tokens - limits.report_tokens) * 2 // 3
        return read <= room and retold <= limits.report_tokens

    def _section(self, batch: Sequence[Finding], written: Sequence[str]) -> str:
        headings = "\n".join(_HEADING.findall("\n".join(written)))
        _, body, is_cut = self._write("section", batch, written=section("Written so far", headings))
        had_quotes = any(finding.quotes for finding in batch)
        # The findings then stand in for the section.
        if is_cut or (had_quotes and not markers_in(body)):
            return ""
        return body

    def _as_found(self, batch: Sequence[Finding]) -> str:
        return "\n\n".join(f"## {f.title}\n\n{self._shown.adopt(f)}" for f in batch)

    def _write(self, name: str, findings: Sequence[Finding], **values: str) -> Draft:
        brief, limits = self._brief, self._brief.limits
        shown = [render_finding(finding, self._shown) for finding in findings]
        outputs = ", ".join(brief.files)
        values |= {
            "objective": brief.objective,
            "today": brief.today,
            "gaps": section("Not established, or only in part", "\n".join(brief.gaps)),
            "files": render_files(brief.sources, limits) + section("Written for the user", outputs),
            "rules": prompt("writing_rules").text,
        }

        def request(room: int, written: str) -> Request:
            room -= estimate_tokens(written)
            results = "\n\n".join(squeeze(shown, room * 3 // 4))
            messages = prompt(name).fit(room, findings=results, **values)
            going_on = [AIMessage(written.strip()), HumanMessage(prompt("going_on").text)]
            return Request(PURPOSE, messages + going_on * bool(written))

        most = limits.reply_tokens if name == "opening" else limits.report_tokens

        def write(written: str) -> Reply:
            build = partial(request, written=written)
            return ask(self._model, limits, build, output_tokens=most, whole=not written)

        reply = write("")
        if is_bare_json(reply.text) and (data := json_object(reply.text, "report", "answer")):
            return Draft(as_text(data.get("answer")), as_text(data.get("report")), reply.cut_off)
        text, is_cut = continued(reply.text, reply.cut_off, lambda so_far: _of(write(so_far)))
        return read_draft(text)._replace(is_cut=is_cut)


def _of(reply: Reply) -> tuple[str, bool]:
    return reply.text, reply.cut_off


def read_draft(text: str) -> Draft:
    line = _ANSWER_LINE.search(text)
    return Draft(line[1].strip(), text[line.end() :].strip()) if line else Draft("", text)


def _without_repeats(sections: Sequence[str]) -> str:
    """Drop a cited line that an earlier section already has, word for word."""
    seen: set[tuple[str, ...]] = set()
    kept = []
    for line in "\n\n".join(sections).split("\n"):
        said = tuple(terms(line))
        if said not in seen:
            kept.append(line)
        if len(said) >= _LEAST_TERMS_IN_A_REPEAT and re.search(r"\[\d+\]", line):
            seen.add(said)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept))
