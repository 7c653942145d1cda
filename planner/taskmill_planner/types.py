"""This module defines the values that pass between the planner and the worker.

All are stored as JSON, so a field that is added needs a default.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

CellValue = bool | int | float | str | tuple[str, ...] | None
SNIPPET = "search snippet"  # the location of a passage that a search engine gave
CALCULATION = "calculation"  # the source of the output of a program that read no table


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)  # a quick command uses few of them


class Box(Value):
    """A rectangle on a page, in fractions of the page as it is displayed, from its top left."""

    page: int
    left: float
    top: float
    right: float
    bottom: float


class Passage(Value):
    """A stretch of a source, exactly as it stands there."""

    source: str
    text: str
    heading: str = ""
    document: str = ""  # the digest of an uploaded file; empty for a tool's output
    location: str = ""  # such as "page 3"
    line_locations: tuple[str, ...] = ()  # one for each line of the text, such as "row 12"
    published: str = ""  # a web page's own date, in ISO form
    retrieved: str = ""  # the day on which it was fetched
    code: str = ""  # the query or program that this is the output of
    reads_data: bool = False  # that code read the user's tables or files
    page: int = 0  # the page on which it starts, in a PDF or a picture
    # Its printed lines, parted by spaces. Each is "end,page,left,top,right,bottom": where the line
    # ends in the text, and its box in thousandths of the page.
    boxes: str = ""
    is_picture: bool = False  # it stands for the picture of that page, and its text only says so


class Quote(Value):
    """One whole sentence or row of a passage."""

    passage: Passage
    text: str

    @property
    def location(self) -> str:
        """The page, heading or row."""
        passage = self.passage
        line = passage.text.count("\n", 0, max(0, passage.text.find(self.text)))
        places = [passage.location, passage.heading, *passage.line_locations[line : line + 1]]
        return ", ".join(place for place in places if place)

    @property
    def boxes(self) -> tuple[Box, ...]:
        """The printed lines that the quote stands on, in a PDF or a picture."""
        text = self.passage.text
        start = f"\n{text}\n".find(f"\n{self.text}\n")  # a row may also be part of a longer one
        start = text.find(self.text) if start < 0 else start
        found, line_start = [], 0
        for line in self.passage.boxes.split() if start >= 0 else ():
            end, page, *edges = map(int, line.split(","))
            if start < end and line_start < start + len(self.text):
                left, top, right, bottom = (edge / 1000 for edge in edges)
                found.append(Box(page=page, left=left, top=top, right=right, bottom=bottom))
            line_start = end
        return tuple(found)

    @property
    def page(self) -> int | None:
        """The page on which the quote starts, in a PDF or a picture."""
        return next((box.page for box in self.boxes), self.passage.page or None)


class Link(Value):
    """A sentence that names what another passage is about, and so leads to it."""

    quote: Quote
    target: Passage


class Page(Value):
    """A web page that Fetch may open."""

    url: str
    label: str = ""


class Item(Value):
    """A thing that discovery found, and that a row of a table is about."""

    name: str
    quote: Quote | None = None  # the sentence that names it; None if the objective does
    links: tuple[str, ...] = ()


class Finding(Value):
    """What a task found. A marker `[n]` in the text points to `quotes[n - 1]`."""

    task_id: str
    title: str
    text: str
    answer: str = ""  # its bottom line, which only the first release set
    found: bool = True
    quotes: tuple[Quote, ...] = ()
    obstacles: tuple[str, ...] = ()  # the failures of services that it needed
    files: tuple[str, ...] = ()  # the outputs that it wrote
    pages: tuple[Page, ...] = ()  # the links that it saw to what it mentions
    is_cut: bool = False  # at the model's output limit

    def counts(self, *, needs_evidence: bool) -> bool:
        return self.found and (bool(self.quotes) or not needs_evidence)


class Tokens(Value):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    estimated: bool = False


class Charge(Value):
    """What a tool that calls a paid service has spent, or may spend."""

    tokens: Tokens = Tokens()
    nanodollars: int = 0


class Grid(Value):
    """A query's result, with each cell written out. Row n is line n of its passage."""

    columns: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]


class Chart(Value):
    """The arguments of a call to the Chart tool."""

    query: str
    kind: str
    title: str


class Part(Value):
    number: int
    total: int


class FileSize(Value):
    name: str
    tokens: int = 0
    pages: int = 0
    language: str = ""
    has_scans: bool = False  # some pages have no text, and can be read only as pictures
    matches: int | None = None  # how many matches Find counted


class Cut(Value):
    """How much of a longer result was kept."""

    kept: int
    unit: Literal["rows", "lines", "characters", "passages", "files"]


class Observation(Value):
    """What a tool returned. Only `passages`, and the quotes of `findings`, can be cited.

    `rendering.py` turns it into text for a model. Code reads the fields.
    """

    passages: tuple[Passage, ...] = ()
    findings: tuple[Finding, ...] = ()
    links: tuple[Link, ...] = ()
    text: str = ""  # the text of a file that an agent wrote, which is no evidence
    rows: Grid | None = None
    typed_columns: tuple[str, ...] = ()  # left out of the rows, as no table gave their values
    charts: tuple[Chart, ...] = ()  # those that would suit the data
    listed: tuple[FileSize, ...] = ()
    files_with_matches: tuple[int, int] | None = None  # how many, and of how many
    files_covered: tuple[int, int] | None = None  # how many, and of how many, if it wasn't all
    lacks_vectors: bool = False  # some of the files were searched by keyword alone
    pages: tuple[Page, ...] = ()
    snippets: bool = False  # the passages are a search engine's, and no page was read
    part: Part | None = None
    cut: Cut | None = None
    written: str = ""  # the name of the output file that the call made
    lacks_glyphs: bool = False  # that file is a picture, with boxes for some characters
    subtasks: tuple[str, ...] = ()
    error: str = ""  # why the call, or some of it, came to nothing
    failed: bool = False  # the error is that a service was away, which the report must say
    charge: Charge | None = None

    def of_some_files(self, covered: int, total: int) -> "Observation":
        """Return this result, marked so that the model and the report say what it left out."""
        said = "A search covered only a part of the files, as the others had not been read yet."
        error = f"{self.error} {said}".strip()
        return self.model_copy(
            update={"files_covered": (covered, total), "error": error, "failed": True}
        )


class ColumnSchema(Value):
    name: str  # as SQL needs it, in quotes or not
    type: str
    values: tuple[str, ...] = ()  # the commonest, of a column of text
    has_more_values: bool = False
    span: tuple[str, str] | None = None  # the first and last, of a column of dates


class TableSchema(Value):
    """What a model must know of a table in order to query it."""

    name: str
    source: str
    sheet: str
    document: str
    rows: int
    columns: tuple[ColumnSchema, ...]
    has_more_columns: bool = False
    caption: str = ""
    in_text: bool = False  # it stands in a document, among text
    notes: tuple[str, ...] = ()  # what reading it assumed

    @property
    def description(self) -> str:
        """The table's names and sample values as one text, for matching it against a task."""
        columns = ", ".join(column.name for column in self.columns)
        values = " ".join(value for column in self.columns for value in column.values)
        return f"{self.source} {self.sheet} {self.caption} table: {columns} {values}"


class Criterion(Value):
    text: str
    needs_evidence: bool = True
    depends_on_today: bool = False
    met: bool = False
    tasks: tuple[str, ...] = ()
    missing: str = ""  # what it still lacks, if a review said so


class Column(Value):
    name: str
    type: str = "text"  # the name of a cell type, or choices such as "low|high"
    question: str

    @property
    def choices(self) -> list[str]:
        return [choice.strip() for choice in self.type.split("|")] if "|" in self.type else []


class RowSource(StrEnum):
    """Where a table's rows come from."""

    FILES = "files"
    FOLDERS = "folders"  # each with all its files
    RECORDS = "records"  # within the files, such as the lines of invoices
    LIST = "list"  # the entries of the list that the user gave
    FOUND = "found"  # the things that earlier tasks, the objective or a search name
    QUERY = "query"  # the rows that a SELECT gives

    @property
    def are_documents(self) -> bool:
        """Whether each row is read from its own files, and looks nothing up."""
        return self in (RowSource.FILES, RowSource.FOLDERS, RowSource.RECORDS)


class TablePlan(Value):
    """The design of a table. What is still missing from it is designed before any row is filled."""

    name: str = "results"  # in SQL
    rows: RowSource | None = None
    columns: tuple[Column, ...] = ()
    condition: str = ""  # the name of the yes-or-no column that a row must meet
    thing: str = ""  # what each row that is found, or each record, is about
    searches: tuple[str, ...] = ()  # the first queries that look for such things
    query: str = ""  # the SELECT that gives the rows

    @property
    def reads_documents(self) -> bool:
        return self.rows is not None and self.rows.are_documents

    @property
    def is_designed(self) -> bool:
        has_rows = bool(self.thing) if self.rows is RowSource.FOUND else self.rows is not None
        return has_rows and bool(self.columns)


class SearchExtent(Value):
    """How far a table's search for its rows went."""

    searches: int = 0
    pages: int = 0
    is_complete: bool = True  # it went on until it found nothing new
    obstacles: tuple[str, ...] = ()


class Task(Value):
    id: str
    title: str
    criteria: tuple[int, ...] = ()  # positions in the objective's criteria, from 0
    depends_on: tuple[str, ...] = ()
    parent: str | None = None  # the task whose TODO call asked for this one
    approach: str = ""  # a note from the strategy that planned it, for when it executes it
    query: str | None = None  # for a first search: empty for none, and None if the plan didn't say
    table: TablePlan | None = None  # set if the task is to fill in a table

    @property
    def number(self) -> int:
        return int(self.id.removeprefix("t"))

    def finding(
        self, text: str, quotes: Sequence[Quote] = (), *, obstacles: Sequence[str] = ()
    ) -> Finding:
        """Return this task's finding. An empty text means that nothing was found."""
        return Finding(
            task_id=self.id,
            title=self.title,
            text=text,
            found=bool(text),
            quotes=tuple(quotes),
            obstacles=tuple(dict.fromkeys(filter(None, obstacles))),
        )


class Outcome(Value):
    """A task that has been executed."""

    task: Task
    finding: Finding
    subtasks: tuple[str, ...] = ()
    error: str | None = None
    drafts: tuple[Finding, ...] = ()  # the texts of files that it wrote, each titled by its name


class AgentProtocol(StrEnum):
    TOOLS = "tools"
    JSON = "json"
    REACT = "react"


class Limits(Value):
    """How much a step may read and write. It grows with the model's context and the budget."""

    window_tokens: int
    protocol: AgentProtocol = AgentProtocol.TOOLS
    most_reply_tokens: int = 4096
    least_passages: int = 3
    most_passages: int = 12
    task_tokens: int | None = None  # a task's share of what is left of the budget
    reads_pages: bool = False  # Search reads the top web pages, instead of giving their snippets

    @property
    def reply_tokens(self) -> int:
        return _between(200, self.window_tokens // 5, self.most_reply_tokens)

    @property
    def report_tokens(self) -> int:
        return _between(200, self.window_tokens // 3, 8192)

    @property
    def table_tokens(self) -> int:
        """The room for the tables' schemas, and for one result of a query."""
        return _between(300, self.window_tokens // 4, 8000)

    @property
    def passages(self) -> int:
        """The number of passages that a search returns."""
        return _between(self.least_passages, self.window_tokens // 1500, self.most_passages)

    @property
    def read_tokens(self) -> int:
        """How much of a file is read at once."""
        return max(600 * self.passages, self.window_tokens // 3)

    @property
    def agent_turns(self) -> int:
        return _between(4, self.window_tokens // 2000, 24)


def _between(low: int, value: int, high: int) -> int:
    return max(low, min(value, high))
