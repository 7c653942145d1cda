"""What each chain is given, and what it proposes."""

from taskmill_planner.types import Criterion, Finding, Limits, Observation, Task, Value


class Situation(Value):
    """What every chain knows."""

    objective: str
    today: str
    limits: Limits


class PlanningBrief(Situation):
    tools: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()  # a line for each: its name, size and columns
    about_tables: bool = False
    is_report: bool = False  # for a small model, code will assemble it from the sources
    has_sources: bool = False
    seen: Observation = Observation()  # the objective's own search results
    criteria: tuple[Criterion, ...] = ()
    done: tuple[Task, ...] = ()
    queued: tuple[Task, ...] = ()
    findings: tuple[Finding, ...] = ()
    allowance: int = 1  # iterations left
    feedback: tuple[str, ...] = ()  # why the user rejected earlier plans


class Proposal(Value):
    """A task before code has screened it and given it an id."""

    title: str
    criteria: tuple[int, ...] | None = None  # None: the model didn't say
    after: tuple[int, ...] = ()  # positions among the proposals, from 0
    needs: tuple[str, ...] = ()  # ids of tasks that are done
    parent: str | None = None


class Plan(Value):
    criteria: tuple[Criterion, ...]
    proposals: tuple[Proposal, ...] = ()


class PriorityBrief(Situation):
    tasks: tuple[Task, ...]


class Chat(Value):
    topic: str  # the objective that the conversation is about
    history: tuple[Finding, ...]  # each earlier message as a title, with its reply
    persona: str = ""


class Wanted(Value):
    """What code knows of a question's answer, to keep a small model to it."""

    options: tuple[str, ...] = ()  # all the answers that it can have
    about: tuple[str, ...] = ()  # subjects, of which each gets a search and one passage


class TaskBrief(Situation):
    task: Task
    needs_evidence: bool
    dependencies: tuple[Finding, ...] = ()
    opening: str | None = None  # the search tool that code calls first, if one is the obvious one
    tables: tuple[str, ...] = ()  # a line for each, the likeliest for this task first
    about_tables: bool = False  # the likeliest table fits the task better than any document
    is_report: bool = False
    chat: Chat | None = None  # set when the task is to reply to a message
    wanted: Wanted = Wanted()


class FinishingBrief(Situation):
    criteria: tuple[Criterion, ...]
    findings: tuple[Finding, ...]
    unread: tuple[str, ...] = ()  # files, each with the reason
    files: tuple[str, ...] = ()  # outputs that the tasks wrote
