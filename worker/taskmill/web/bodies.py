"""What requests may hold."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, cast

from fastapi import Depends, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from starlette.datastructures import UploadFile

from taskmill.objectives.inputs import Upload, is_url
from taskmill.objectives.spec import ObjectiveSpec
from taskmill_config.errors import UsageError, concerning
from taskmill_config.settings import Settings

MOST_UPLOADS = 500
_MOST_URLS = 20
# An item of each list in a form.
_LISTS = {
    "docs": r"\S*[^\s,]",
    "index": r"[^\s,]+",
    "approve": r"[^\s,]+",
    "column": r"\S[^\r\n]*",
    "notify": r"[^\s,]+",
}

_Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v or [])]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class BudgetOptions(_Body):
    max_iterations: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = Field(default=None, description="US dollars")
    max_time: float | str | None = Field(default=None, description="Seconds, or a form such as 10m")
    max_parallel: int | None = None


class Options(BudgetOptions):
    docs: _Names = Field([], max_length=_MOST_URLS, description="Public URLs; in a form, files too")
    encoding: str | None = Field(default=None, description="Of text files that aren't Unicode")
    index: _Names = []
    web: bool | None = None
    model: str | None = None
    review_plan: bool | None = None
    approve: _Names = []
    each: str | None = Field(default=None, description="file or row")
    column: _Names = Field([], description="Each as NAME[:TYPE]=QUESTION; in a form, one a line")
    columns: list[dict[str, str]] | None = Field(
        default=None, description="With name, type, question"
    )
    sample: int | None = None
    notify: _Names = Field([], description="Targets that a worker's settings name")

    def options(self, uploads: Sequence[Upload] = ()) -> ObjectiveSpec:
        given = self.model_dump(include=set(Options.model_fields))
        return cast(ObjectiveSpec, given | {"docs": [*self.docs, *uploads]})


class NewObjective(Options):
    objective: str


class NewSchedule(NewObjective):
    name: str
    every: float | str | None = Field(default=None, description="Seconds, or a form such as 1d")
    cron: str | None = None
    timezone: str | None = None


class Note(_Body):
    note: str


class Approval(_Body):
    request: str | None = Field(default=None, description="Needed when several requests wait")


class Rejection(Approval):
    reason: str = ""


class Question(_Body):
    question: str | None = None
    revise: str | None = Field(
        default=None, description="In place of a question: a change to the report"
    )
    persona: str | None = None


class Retry(_Body):
    step: str


class Form(NamedTuple):
    fields: dict[str, Any]
    uploads: list[Upload]


def require_allowed(options: Options, settings: Settings) -> None:
    with concerning("urls"):
        if others := [source for source in options.docs if not is_url(source)]:
            mend = "Give http(s) URLs or uploaded files, never a path."
            raise UsageError(f"{others[0][:100]!r} is no URL. {mend}")
    with concerning("model"):
        if options.model and options.model not in (settings.model, *settings.dashboard_models):
            mend = "Leave it out, or add it to the server's TASKMILL_DASHBOARD_MODELS."
            raise UsageError(f"The model {options.model[:100]!r} is not allowed here. {mend}")


async def read_form(request: Request) -> Form:
    """Its empty fields count as not given."""
    found = Form({"objective": ""}, [])
    async with request.form(max_files=MOST_UPLOADS) as form:
        for name, value in form.multi_items():
            if isinstance(value, UploadFile):
                if name != "docs":
                    raise UsageError(f"Files go in the field docs, not in {name[:40]!r}.")
                if value.filename:
                    found.uploads.append(Upload(value.filename, await value.read()))
            elif name in _LISTS:
                found.fields.setdefault(name, []).extend(re.findall(_LISTS[name], value))
            elif value != "":
                found.fields[name] = value
    return found


async def _submitted(request: Request) -> tuple[NewObjective, list[Upload]]:
    """From JSON, or from a form."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return NewObjective.model_validate_json(await request.body()), []
    fields, uploads = await read_form(request)
    return NewObjective.model_validate(fields), uploads


Submitted = Annotated[tuple[NewObjective, list[Upload]], Depends(_submitted)]
