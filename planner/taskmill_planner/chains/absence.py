"""This module checks claims that a source lacks something, by having the judge read that source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from taskmill_planner.chains.claim_judge import if_it_fits
from taskmill_planner.deliverable import Verdict
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.evidence.statements import Ruling, Statement
from taskmill_planner.llm.replies import as_flag, as_list, as_numbers, json_object
from taskmill_planner.llm.requests import (
    BOOLEAN,
    INTEGER,
    ModelError,
    Question,
    Reply,
    Request,
    array_of,
    ask_for_json,
    ask_together,
    object_schema,
)
from taskmill_planner.llm.templates import section
from taskmill_planner.passages import tokens_of
from taskmill_planner.pictures import pictures_among, with_pictures
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import in_pieces, render_observation
from taskmill_planner.runtime import Judge, Shelf, Whole
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import one_line, shorten
from taskmill_planner.types import Observation, Passage, Quote

PURPOSE = "absence_check"
_WEB = ""  # stands for the web, in place of a file's name
_MOST_FILES_LISTED = 200
_MOST_FILES_DESCRIBED = 50
_MOST_NAMED = 5
_MOST_TOKENS_A_PIECE = 12_000
_MOST_QUOTES = 3
_SOURCES = object_schema(
    claims=array_of(
        object_schema(
            claim=INTEGER,
            files=array_of(INTEGER),
            all_files=BOOLEAN,
            web=BOOLEAN,
            as_not_found=BOOLEAN,
        )
    )
)
_FINDINGS = object_schema(
    claims=array_of(object_schema(claim=INTEGER, sentences=array_of(INTEGER)))
)
_ONLY_SEARCHED = "A search of the web can't show that. Say only that none was found."


class AbsenceCheck:
    """This class reads each source once for all claims about it, within an allowance of tokens."""

    def __init__(self, judge: Judge, shelf: Shelf, question: str, tokens: int | None) -> None:
        self._judge, self._shelf, self._question = judge, shelf, question
        self._tokens_left = float("inf") if tokens is None else tokens
        self._wholes: dict[str, Whole] = {}
        self._settled: dict[tuple[str, str], Statement] = {}

    def checked(self, statements: Sequence[Statement]) -> list[Statement]:
        """Return the claims, with a verdict on each one of absence whose sources could be read."""
        waiting = {(s.text, s.context): s for s in statements if s.awaits is Ruling.ABSENCE}
        if new := [found for key, found in waiting.items() if key not in self._settled]:
            self._settled |= {(s.text, s.context): s for s in self._check(new)}

        def outcome(found: Statement) -> Statement:
            if found.awaits is not Ruling.ABSENCE:
                return found
            settled = self._settled[found.text, found.context]
            return settled if settled.failed else replace(settled, quotes=found.quotes)

        return list(map(outcome, statements))

    def _check(self, claims: list[Statement]) -> list[Statement]:
        sources = self._sources(claims)
        readers: dict[str, list[int]] = {}  # the claims that each source is read for
        for at, names in sources.items():
            if self._afford([name for name in names if name not in readers]):
                for name in names:
                    readers.setdefault(name, []).append(at)
            else:
                reason = "Its sources are too long to be read for it within the budget."
                claims[at] = replace(claims[at], reason=reason)
        found, unread = self._read(readers, claims)
        for at in {at for some in readers.values() for at in some}:
            claims[at] = self._verdict(claims[at], sources[at], found.get(at, []), at in unread)
        return claims

    def _sources(self, claims: list[Statement]) -> dict[int, list[str]]:
        """Return the sources to read for each claim of absence, by the claim's position.

        A claim that overstates what a search covered is failed here.
        """
        files, has_the_web = self._shelf.files, self._shelf.read_the_web is not None
        if len(files) <= 1 and not has_the_web:
            return {at: list(files) for at in range(len(claims)) if files}
        cited = [q.passage.source for claim in claims for q in claim.quotes]
        listed = list(dict.fromkeys([*(name for name in cited if name in files), *files]))
        del listed[_MOST_FILES_LISTED:]
        values = {
            "question": section("The claims reply to", clip(self._question, 300)),
            "files": section(
                "Files", "\n".join(map(self._described, listed, range(1, len(listed) + 1)))
            ),
            "claims": _listed(claims),
        }
        judge = self._judge
        sources: dict[int, list[str]] = {}
        try:
            template = prompt("absence_sources")
            said = ask_for_json(judge.model, judge.limits, PURPOSE, template, _SOURCES, **values)
        except ModelError:
            return {}
        for at, entry in _by_claim(said, len(claims)).items():
            names = [listed[n - 1] for n in as_numbers(entry.get("files")) if 1 <= n <= len(listed)]
            names = list(files) if as_flag(entry.get("all_files")) else names
            if has_the_web and as_flag(entry.get("web")):
                if not as_flag(entry.get("as_not_found")):
                    claims[at] = claims[at].ruled(Verdict.UNSUPPORTED, _ONLY_SEARCHED)
                    continue
                names.append(_WEB)
            sources |= {at: names} if names else {}
        return dict(sorted(sources.items()))

    def _described(self, name: str, number: int) -> str:
        """Return a file's line in a numbered list, with its opening if there are few files."""
        passages = (
            self._whole(name).passages if len(self._shelf.files) <= _MOST_FILES_DESCRIBED else ()
        )
        return f"{number}. {name}" + (f": {shorten(passages[0].text, 200)}" if passages else "")

    def _whole(self, name: str) -> Whole:
        if name not in self._wholes:
            read_the_web = self._shelf.read_the_web if name == _WEB else None
            self._wholes[name] = read_the_web() if read_the_web else self._shelf.read_file(name)
        return self._wholes[name]

    def _afford(self, names: Sequence[str]) -> bool:
        """Take these sources' tokens from the allowance, if it covers them all."""
        tokens = 0
        for name in names:
            tokens += sum(map(tokens_of, self._whole(name).passages)) * 5 // 4
            if tokens > self._tokens_left:
                return False
        self._tokens_left -= tokens
        return True

    def _read(
        self, readers: dict[str, list[int]], claims: Sequence[Statement]
    ) -> tuple[dict[int, list[Quote]], set[int]]:
        """Return the sentences that refute each claim, and the claims with a part left unread."""
        judge = self._judge
        tokens = min(_MOST_TOKENS_A_PIECE, judge.limits.window_tokens // 3)
        pieces = [
            (piece, about)
            for name, about in readers.items()
            for piece in in_pieces(self._whole(name).passages, tokens)
        ]
        found: dict[int, list[Quote]] = {}
        for reminder in ("", "\n\nGive an entry for each claim, as JSON."):
            asked = [
                _question(piece, [claims[at] for at in about], reminder) for piece, about in pieces
            ]
            questions = [question for question, _ in asked]
            replies = ask_together(judge.model, judge.limits, questions, judge.prefetch)
            failed = []
            for (piece, about), (_, quotes), reply in zip(pieces, asked, replies, strict=True):
                entries = _by_claim(_parsed(reply), len(about))
                for place, entry in entries.items():
                    numbers = [
                        n for n in as_numbers(entry.get("sentences")) if 1 <= n <= len(quotes)
                    ]
                    found.setdefault(about[place], []).extend(quotes[n - 1] for n in numbers)
                if left := [at for place, at in enumerate(about) if place not in entries]:
                    failed.append((piece, left))
            pieces = failed
        return found, {at for _, about in pieces for at in about}

    def _verdict(
        self, claim: Statement, names: Sequence[str], against: list[Quote], is_unread: bool
    ) -> Statement:
        if against:
            said = f"{against[0].passage.source} says: “{shorten(against[0].text, 300)}”"
            return replace(
                claim.ruled(Verdict.CONTRADICTED, said), quotes=tuple(against[:_MOST_QUOTES])
            )
        problems = [
            f"{name}: {problem}" for name in names if (problem := self._whole(name).problem)
        ]
        if is_unread or problems:
            why = problems[0] if problems else "the judge failed, or the budget was spent"
            return replace(claim, reason=f"Not all of its sources could be read for it ({why}).")
        files, said = [name for name in names if name != _WEB], ""
        if files:
            said = f"Read whole for it: {_some(files)}. "
        if _WEB in names:
            searches = [f"“{query}”" for query in self._whole(_WEB).searches]
            said += f"None was found in what the web gave for: {_some(searches) or 'its pages'}."
        return claim.ruled(Verdict.SUPPORTED, said.strip())


def _question(
    piece: Sequence[Passage], claims: Sequence[Statement], reminder: str
) -> tuple[Question, tuple[Quote, ...]]:
    shown, seen = Numbering(), Observation(passages=tuple(piece))
    shown.admit(seen, "")
    text = render_observation(seen, shown)
    messages = prompt("absence").fill(text=text, claims=_listed(claims) + reminder)
    request = with_pictures(Request(PURPOSE, messages, _FINDINGS), pictures_among(shown.numbers))
    return Question(partial(if_it_fits, request), 200 + 40 * len(claims)), shown.quotes


def _listed(claims: Sequence[Statement]) -> str:
    lines = []
    for number, claim in enumerate(claims, 1):
        about = f"({clip(claim.context, 100)}) " if claim.context else ""
        cited = ", ".join(dict.fromkeys(quote.passage.source for quote in claim.quotes))
        lines.append(
            one_line(f"{number}. {about}{claim.text}" + f" (It cites {cited}.)" * bool(cited))
        )
    return "\n".join(lines)


def _parsed(reply: Reply | ModelError) -> dict[str, Any]:
    if isinstance(reply, ModelError):
        return {}
    return json_object(reply.text, "claims", cut_off=reply.cut_off) or {}


def _by_claim(said: dict[str, Any], count: int) -> dict[int, dict[str, Any]]:
    """Return a reply's entries by the position of their claim."""
    return {
        number - 1: entry
        for entry in as_list(said.get("claims"))
        if isinstance(entry, dict)
        for number in as_numbers(entry.get("claim"))[:1]
        if 1 <= number <= count
    }


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
