"""A task about tables, for a small model: code leads, and the model fills in the blanks."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import quote as url_quoted

from langchain_core.tools import BaseTool

from taskmill_planner import prompts
from taskmill_planner.agent.transcript import PURPOSE
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.evidence.ledger import Ledger
from taskmill_planner.llm.replies import as_text, json_object
from taskmill_planner.llm.requests import STRING, Model, Request, ask, object_schema
from taskmill_planner.small_model.queries import (
    mended,
    name_of,
    name_terms,
    relevant,
    without_unasked,
)
from taskmill_planner.small_model.requests import aspects
from taskmill_planner.text.words import escaped, term_set
from taskmill_planner.types import Finding, Observation, Outcome, Passage, Quote

SUGGESTED_CHART = "A fitting Chart call: "

_MOST_ATTEMPTS = 3
_MOST_PROFILED = 3
_MOST_ROWS_IN_A_SENTENCE = 6
_OPEN = re.compile(
    r"\b(?:patterns?|overview|insights?|explore|stands? out|muster|überblick|patrones|aperçu)\b"
    r"|傾向|概要|パターン|概况|概览|规律|패턴|개요",
    re.IGNORECASE,
)
_OPEN_UNLESS_NARROWED = re.compile(
    r"\b(?:summar|analy[sz]|describ|report|profile|trend|correlat|tell me about|zusammenfass"
    r"|bericht|resum|résum|analiz|informe|rapport)|分析|要約|まとめ|レポート|总结|报告|분석|요약",
    re.IGNORECASE,
)
_NARROWED = re.compile(
    r"\b(?:how (?:many|much)|which|who|average|mean|median|total|sum|count|number of|highest"
    r"|lowest|most|least|top|per|by|each|only|where|between|over|under|(?:19|20)\d\d)\b"
    r"|平均|合計|いくつ|何[人件]|多少",
    re.IGNORECASE,
)
_WANTS_CHART = re.compile(
    r"\b(?:chart|plot|graph|histogram|visuali[sz]e)|グラフ|图表", re.IGNORECASE
)
_WANTS_TOTALS = re.compile(r"\b(?:totals?|sums?|busiest|best.selling)\b|合計|总计", re.IGNORECASE)
_WANTS_CSV = re.compile(r"(?<!\.)\bcsv\b|\b(?:export|save)\b", re.IGNORECASE)
_CHART_KINDS = {"histogram": "histogram", "scatter": "scatter", "line": r"\bline\b|over time|trend"}


def analyse(
    model: Model,
    tools: Mapping[str, BaseTool],
    use_tool: Callable[[BaseTool, dict[str, Any]], Observation],
    brief: TaskBrief,
) -> Outcome:
    analyst = _Analyst(model, lambda name, arguments: use_tool(tools[name], arguments), brief)
    task = brief.task
    text = analyst.survey() if is_open(task.title) else analyst.answer()
    finding = Finding(
        task_id=task.id,
        title=task.title,
        text=text,
        found=bool(analyst.quotes),
        quotes=tuple(analyst.quotes),
        obstacles=tuple(analyst.obstacles),
    )
    return Outcome(task=task, finding=finding)


def is_open(request: str) -> bool:
    """Whether it asks what is in the data, rather than for something in particular."""
    narrowed = _NARROWED.search(request) and len(aspects(request)) < 3
    return bool((_OPEN_UNLESS_NARROWED.search(request) and not narrowed) or _OPEN.search(request))


class _Analyst:
    def __init__(
        self, model: Model, use: Callable[[str, dict[str, Any]], Observation], brief: TaskBrief
    ) -> None:
        self._model, self._use, self._brief = model, use, brief
        self._request = brief.task.title
        self._tables = [line for line in brief.tables if not line.startswith("--")]
        self.quotes: list[Quote] = []
        self.obstacles: list[str] = []

    def survey(self) -> str:
        """A report on the likeliest table, and on those that the request names besides."""
        first, *others = map(name_of, self._tables)
        unexplained = term_set(self._request) - name_terms(self._tables[0]) - {"data", "report"}
        named = [name for name in others if name_terms(name) & unexplained]
        return "\n\n".join(filter(None, map(self._profile, [first, *named][:_MOST_PROFILED])))

    def _profile(self, table: str) -> str:
        totals = {"totals": True} if _WANTS_TOTALS.search(self._request) else {}
        found = self._use("Profile", {"table": table, **totals})
        if not found.passages:
            self.obstacles.append(found.text)
            return ""
        sections: list[str] = []
        for passage in found.passages:
            lines = [self._stated(row) for row in _lines(passage)]
            listed = f"## {passage.heading}\n\n" + "\n".join(f"- {line}" for line in lines)
            sections.append(listed if sections else " ".join(lines))
        notes = found.text.split("\n")
        suggested = [
            n.removeprefix(SUGGESTED_CHART) for n in notes if n.startswith(SUGGESTED_CHART)
        ]
        charts = [self._chart(json.loads(arguments)) for arguments in suggested]
        remarks = [note for note in notes if not note.startswith(SUGGESTED_CHART)]
        title = f"# {escaped(found.passages[0].source)}"
        return "\n\n".join(filter(None, [title, *sections[:2], *charts, *sections[2:], *remarks]))

    def _chart(self, arguments: dict[str, str]) -> str:
        name = self._write("Chart", arguments)
        return f"![{escaped(arguments['title'])}]({url_quoted(name)})" if name else ""

    def _write(self, tool: str, arguments: dict[str, str]) -> str:
        said = self._use(tool, arguments).text
        if written := re.match(r"Wrote (.+?\.(?:png|csv))\.", said):
            return written[1]
        self.obstacles.append(said)
        return ""

    def answer(self) -> str:
        """The model writes a query, and never sees its result: code words the answer."""
        tables, tried, feedback = relevant(self._tables, self._request), set(), ""
        for _ in range(_MOST_ATTEMPTS):
            query = without_unasked(mended(self._query(tables, feedback), tables), self._request)
            if not query or query in tried:
                break
            tried.add(query)
            found = self._use("SQL", {"query": query})
            if rows := self._evidence(found):
                self._write_files(query)
                return self._worded(rows, cut="was cut" in found.text)
            problem = found.text or "It must compute the answer from the tables."
            feedback = f"\nThis query was wrong: {query}\n{problem}\nWrite a different one."
        return ""

    def _query(self, tables: Sequence[str], feedback: str) -> str:
        values = {"tables": "\n".join(tables), "question": self._request, "feedback": feedback}

        def request(room: int) -> Request:
            messages = prompts.fit("compact_query", room, **values)
            return Request(PURPOSE, messages, object_schema(sql=STRING))

        limits = self._brief.limits
        reply = ask(self._model, limits.window_tokens, limits.reply_tokens, request)
        return as_text((json_object(reply.text, "sql") or {}).get("sql"))

    def _evidence(self, found: Observation) -> list[Quote]:
        """The rows of a result that was read from a table, and not merely typed."""
        ledger = Ledger(self._brief.objective)
        ledger.show(found)
        return _lines(found.passages[0]) if ledger.quotes else []

    def _write_files(self, query: str) -> None:
        request = self._request
        if _WANTS_CHART.search(request):
            kinds = (k for k, words in _CHART_KINDS.items() if re.search(words, request.lower()))
            self._write("Chart", {"query": query, "kind": next(kinds, "bar")})
        if _WANTS_CSV.search(request):
            self._write("ExportCSV", {"query": query})

    def _worded(self, rows: Sequence[Quote], *, cut: bool) -> str:
        if not rows[0].text.startswith("|"):
            return self._stated(rows[0])
        cells = [[c.partition(": ") for c in escaped(r.text)[2:-2].split(" | ")] for r in rows]
        if len(rows) <= _MOST_ROWS_IN_A_SENTENCE and not cut:
            said = [f"{_phrase(c)} {self._cite(row)}" for row, c in zip(rows, cells, strict=True)]
            return "; ".join(said)
        header = [name for name, _, _ in cells[0]]
        body = [
            f"| {' | '.join(value for _, _, value in listed)} {self._cite(row)} |"
            for row, listed in zip(rows, cells, strict=True)
        ]
        size = f"more than the {len(rows)} rows shown" if cut else f"{len(rows)} rows"
        table = [f"| {' | '.join(header)} |", "|" + "---|" * len(header), *body]
        return f"The result has {size}.\n\n" + "\n".join(table)

    def _stated(self, sentence: Quote) -> str:
        return f"{escaped(sentence.text.removesuffix('.'))} {self._cite(sentence)}."

    def _cite(self, quote: Quote) -> str:
        if quote not in self.quotes:
            self.quotes.append(quote)
        return f"[{self.quotes.index(quote) + 1}]"


def _lines(passage: Passage) -> list[Quote]:
    return [Quote(passage=passage, text=line) for line in passage.text.split("\n")]


def _phrase(cells: Sequence[tuple[str, str, str]]) -> str:
    """A lone value, or a name and its number, needs no column names."""
    values = [value for _, _, value in cells]
    if len(values) == 1 or (len(values) == 2 and any(map(str.isalpha, values[0]))):
        return ": ".join(values)
    return ", ".join(map("".join, cells))
