"""The values that pass between the planner and the worker.

All are stored as JSON, so a field that is added needs a default.
"""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)  # a quick command uses few of them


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


class Link(Value):
    """A sentence that names what another passage is about, and so leads to it."""

    quote: Quote
    target: Passage


class Finding(Value):
    """What a task found. A marker `[n]` in the text points to `quotes[n - 1]`."""

    task_id: str
    title: str
    text: str
    answer: str = ""  # its bottom line, where that isn't simply the text or its opening
    found: bool = True
    quotes: tuple[Quote, ...] = ()
    obstacles: tuple[str, ...] = ()  # the failures of services that it needed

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


class Observation(Value):
    """What a tool returned. Only `passages`, and the quotes of `findings`, can be cited."""

    text: str = ""
    passages: tuple[Passage, ...] = ()
    findings: tuple[Finding, ...] = ()
    links: tuple[Link, ...] = ()
    unknown_names: tuple[str, ...] = ()
    subtasks: tuple[str, ...] = ()
    failed: bool = False  # a service was away, which is not the same as finding nothing
    charge: Charge | None = None


class Criterion(Value):
    text: str
    needs_evidence: bool = True
    met: bool = False
    tasks: tuple[str, ...] = ()


class Task(Value):
    id: str
    title: str
    criteria: tuple[int, ...] = ()  # positions in the objective's criteria, from 0
    depends_on: tuple[str, ...] = ()
    parent: str | None = None  # the task whose TODO call asked for this one


class Outcome(Value):
    """A task that has been executed."""

    task: Task
    finding: Finding
    subtasks: tuple[str, ...] = ()
    error: str | None = None


class Citation(Value):
    """`verified` says that the quote is in that source, not that the claim is right."""

    n: int
    source: str
    quote: str
    verified: bool
    location: str = ""
    passage: str = ""  # the text around the quote
    published: str | None = None
    retrieved: str | None = None


class Deliverable(Value):
    answer: str
    report: str
    citations: tuple[Citation, ...] = ()


class AgentProtocol(StrEnum):
    TOOLS = "tools"
    JSON = "json"
    REACT = "react"


class Limits(Value):
    """How much a step may read and write. It grows with the model's context and the budget."""

    window_tokens: int
    compact: bool = False
    protocol: AgentProtocol = AgentProtocol.TOOLS
    gathering: bool = False  # code reads the passages, so a small model's limit doesn't bind

    @property
    def reply_tokens(self) -> int:
        return _between(200, self.window_tokens // 5, 400 if self.compact else 4096)

    @property
    def report_tokens(self) -> int:
        return _between(200, self.window_tokens // 3, 8192)

    @property
    def passages(self) -> int:
        if self.gathering:
            return 10
        return 3 if self.compact else _between(3, self.window_tokens // 1500, 12)

    @property
    def agent_turns(self) -> int:
        return 2 if self.compact else _between(4, self.window_tokens // 2000, 12)


def _between(low: int, value: int, high: int) -> int:
    return max(low, min(value, high))
