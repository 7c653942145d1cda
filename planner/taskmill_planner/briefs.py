"""This module defines what each chain is told, and what it proposes."""

from taskmill_planner.types import (
    Column,
    Criterion,
    FileSize,
    Finding,
    Limits,
    TablePlan,
    TableSchema,
    Task,
    Value,
)


class Situation(Value):
    """What every chain knows."""

    objective: str
    today: str
    limits: Limits


class Sources(Value):
    """Where facts can be looked for. Searches and tables come with the likeliest first."""

    searches: tuple[str, ...] = ()  # the names of tools
    tables: tuple[TableSchema, ...] = ()
    other_tables: tuple[str, ...] = ()  # the names of those that there is no room to describe
    has_documents: bool = False
    files: tuple[FileSize, ...] = ()  # the first ones
    file_count: int = 0
    own_tools: tuple[str, ...] = ()  # the names of those that the user gave


class Proposal(Value):
    """A task before code has screened it and given it an id."""

    title: str
    criteria: tuple[int, ...] | None = None  # None: the model didn't say
    after: tuple[int, ...] = ()  # positions among the proposals, from 0
    needs: tuple[str, ...] = ()  # ids of tasks that are done
    parent: str | None = None
    approach: str = ""
    query: str | None = None
    is_a_table: bool = False


class PlanningBrief(Situation):
    sources: Sources = Sources()
    criteria: tuple[Criterion, ...] = ()
    done: tuple[Task, ...] = ()
    queued: tuple[Task, ...] = ()
    findings: tuple[Finding, ...] = ()
    subtasks: tuple[Proposal, ...] = ()  # those that the last round's agents asked for
    iterations_left: int = 1
    max_parallel: int = 1
    feedback: tuple[str, ...] = ()  # why the user rejected earlier plans
    filled_tables: tuple[str, ...] = ()  # the names of those that its tasks have filled in


class Doubt(Value):
    """Something that only the user knows, and without which the objective is unclear."""

    question: str
    assumption: str  # what the plan assumes until the user answers


class Proposals(Value):
    criteria: tuple[Criterion, ...]
    tasks: tuple[Proposal, ...] = ()
    doubt: Doubt | None = None
    main_table: str = ""  # the name of the table that the deliverable is about


class Plan(Value):
    criteria: tuple[Criterion, ...]
    tasks: tuple[Task, ...]  # all that are open, in the order of their priority
    doubt: Doubt | None = None
    main_table: str = ""


class TableBrief(Situation):
    """What the design of a table, and the search for its rows, are told."""

    title: str  # of its task
    table: TablePlan  # as far as it is settled
    sources: Sources = Sources()
    dependencies: tuple[Finding, ...] = ()
    filled_tables: tuple[str, ...] = ()  # the names of those whose rows were found
    sample: str = ""  # of the first file, or the first entry of the list
    kept_columns: tuple[str, ...] = ()  # those of the list
    feedback: tuple[str, ...] = ()  # why earlier designs were rejected


class PriorityBrief(Situation):
    tasks: tuple[Task, ...]


class Chat(Value):
    topic: str  # the objective that the conversation is about
    history: tuple[Finding, ...]  # each earlier message as a title, with its reply
    persona: str = ""
    report: Finding | None = None  # the latest version
    revises: bool = False  # the message asks for a new version of the report


class TaskBrief(Situation):
    task: Task
    needs_evidence: bool
    sources: Sources = Sources()
    dependencies: tuple[Finding, ...] = ()
    is_judged_later: bool = False  # a judge will check the deliverable that rests on it
    chat: Chat | None = None  # set when the task is to reply to a message


class RowBrief(Situation):
    task_id: str
    columns: tuple[Column, ...]  # the columns that the row still lacks
    condition: str = ""  # the name of the column that decides whether the others are needed
    known: tuple[str, ...] = ()  # its other cells in words, each after its question
    sources: Sources = Sources()


class FinishingBrief(Situation):
    criteria: tuple[Criterion, ...]
    findings: tuple[Finding, ...]
    unread: tuple[str, ...] = ()  # files, each with the reason
    assumptions: tuple[str, ...] = ()  # files, each with what was guessed in reading it
    files: tuple[str, ...] = ()  # outputs that the tasks wrote
    drafts: tuple[Finding, ...] = ()  # the texts of the outputs that make claims
    coverage: str = ""  # says how many rows its tables cover, and how far they were looked for
    failed_rows: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # doubts on whether documents' records are complete
    obstacles: tuple[str, ...] = ()  # failures of services, beside those that the findings record
    sources: Sources = Sources()

    @property
    def gaps(self) -> list[str]:
        """What each unmet criterion still lacks, or else the criterion's own text."""
        return [c.missing or c.text for c in self.criteria if not c.met]
