"""The TODO tool proposes subtasks, which join the queue at the next planning step."""

from pydantic import BaseModel, Field, field_validator

from taskmill.tools.built_in import built_in
from taskmill_planner.llm.replies import as_title, list_items
from taskmill_planner.types import Observation

_MOST_SUBTASKS = 30


class _Input(BaseModel):
    tasks: str = Field(min_length=1, description="The subtasks, one a line")

    @field_validator("tasks", mode="before")
    @classmethod
    def _or_a_list(cls, given: object) -> object:
        if isinstance(given, list):
            return "\n".join(as_title(item, "title", "task") for item in given)
        return given


def _todo(tasks: str) -> Observation:
    titles = list_items(tasks) or [line.strip() for line in tasks.splitlines() if line.strip()]
    if len(titles) > _MOST_SUBTASKS:
        return Observation(error=f"Nothing was queued. Give {_MOST_SUBTASKS} subtasks at most.")
    return Observation(subtasks=tuple(titles))


TODO = built_in(
    "TODO",
    f"Queue up to {_MOST_SUBTASKS} subtasks, one a line, when the task is too large to do at once.",
    _Input,
    _todo,
)
