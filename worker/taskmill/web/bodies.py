"""This module defines the bodies of requests. Their options come from `ObjectiveSpec`."""

import os
import re
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial, reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar, cast, get_args

from fastapi import Depends, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from taskmill.objectives.inputs import is_url
from taskmill.objectives.spec import (
    BudgetSpec,
    ObjectiveSpec,
    given_options,
    options_of,
    public_name,
    python_types,
)
from taskmill.web import uploads as uploading
from taskmill.web.numbers import typed_number
from taskmill.web.uploads import Uploads
from taskmill_config.errors import UsageError, concerning
from taskmill_config.settings import Settings

_MOST_URLS = 20
_Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v or [])]
_PATH = os.PathLike[str]
_TYPES = python_types()
# In Python these options take files, folders and URLs. A request may give only the URLs.
SOURCES = {
    name
    for name, option in options_of().items()
    if option.repeatable and _PATH in get_args(_TYPES[name])
}


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


_B = TypeVar("_B", bound=_Body)


def _with_fields_of(spec: type) -> Callable[[type[_B]], type[_B]]:
    """Return a decorator that gives a body a field for each option of a spec."""
    fields: dict[str, Any] = {public_name(name): _field(name) for name in options_of(spec)}
    return lambda body: create_model(body.__name__, __base__=body, **fields)


def _field(name: str) -> tuple[Any, Any]:
    """Return the type and the default of an option's field, which never takes a path."""
    option, kind = options_of()[name], _TYPES[name]
    if name in SOURCES:
        return _Names, Field([], max_length=_MOST_URLS, description="Public URLs to work from.")
    if option.repeatable and option.type is str:
        return _Names, Field([], description=option.help)
    if _PATH in get_args(kind):  # in Python, a text names a file here
        kind = reduce(or_, (one for one in get_args(kind) if one not in (str, _PATH)))
    if option.type in (int, float):
        kind = Annotated[kind, BeforeValidator(partial(typed_number, option=name))]
    return kind, Field(None, description=option.help)


@_with_fields_of(BudgetSpec)
class BudgetOptions(_Body):
    def options(self) -> BudgetSpec:
        return cast(BudgetSpec, given_options(self.model_dump(), BudgetSpec))


@_with_fields_of(ObjectiveSpec)
class Options(_Body):
    def options(self, settings: Settings, uploads: Uploads | None = None) -> ObjectiveSpec:
        """Return the given options, unless they name a path or a model that isn't allowed."""
        given = given_options(self.model_dump(include=set(Options.model_fields)))
        _require_allowed(given, settings)
        for name, files in (uploads or {}).items():
            given |= {name: [*given.get(name, ()), *files]} if files else {}
        return cast(ObjectiveSpec, given)


class NewObjective(Options):
    objective: str


class _Timed(Options):
    every: float | str | None = Field(default=None, description="Seconds, or a form such as 1d")
    cron: str | None = None
    timezone: str | None = None


class NewSchedule(_Timed, NewObjective):
    name: str


class ScheduleEdit(_Timed):
    """A field that is left out stays as it is, and an option that is null is unset."""

    objective: str | None = None

    def changes(self, settings: Settings) -> ObjectiveSpec:
        named = [name for name in options_of() if public_name(name) in self.model_fields_set]
        return cast(ObjectiveSpec, dict.fromkeys(named) | self.options(settings))


class Note(_Body):
    note: str


class Answer(_Body):
    text: str


class Approval(_Body):
    request: str | None = Field(default=None, description="Needed when several requests wait")


class Rejection(Approval):
    reason: str = ""


class Question(_Body):
    question: str | None = None
    revise: str | None = Field(
        default=None, description="In place of a question: a change to the report"
    )
    rewrite: bool = Field(
        default=False, description="In place of either: write the report again from its table"
    )
    persona: str | None = None


class Retry(_Body):
    step: str


class Form(NamedTuple):
    fields: dict[str, Any]
    uploads: Uploads


def _require_allowed(options: dict[str, Any], settings: Settings) -> None:
    for name in SOURCES:
        with concerning("urls" if name == "docs" else name):  # the form's docs are its uploads
            if others := [source for source in options.get(name, ()) if not is_url(source)]:
                mend = "Give http(s) URLs or uploaded files, never a path."
                raise UsageError(f"{others[0][:100]!r} is no URL. {mend}")
    with concerning("model"):
        model = options.get("model")
        if model and model not in (settings.model, *settings.dashboard_models):
            mend = "Leave it out, or add it to the server's TASKMILL_DASHBOARD_MODELS."
            raise UsageError(f"The model {model[:100]!r} is not allowed here. {mend}")


def _item_pattern(name: str) -> str:
    """Return the pattern of one value within the text that a form gives a repeatable option."""
    if name in SOURCES:
        return r"\S*[^\s,]"  # a URL may hold commas
    return r"\S[^\r\n]*" if options_of()[name].has_spaces else r"[^\s,]+"


_LISTS = {public_name(n): _item_pattern(n) for n, o in options_of().items() if o.repeatable}


async def _folder() -> AsyncIterator[Path]:
    """Yield a folder for a request's uploads, which is removed when the request has been served."""
    with tempfile.TemporaryDirectory(prefix="taskmill-") as folder:
        yield Path(folder)


_Folder = Annotated[Path, Depends(_folder)]


async def read_form(request: Request, folder: _Folder) -> Form:
    """Return a form's fields and files. An empty field counts as not given."""
    fields, uploads = await uploading.read(request, folder)
    return Form(fields_in(fields), uploads)


def fields_in(sent: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Return a form's texts by name, with those of repeatable options split into lists."""
    found: dict[str, Any] = {"objective": ""}
    for name, value in sent:
        if name in _LISTS:
            found.setdefault(name, []).extend(re.findall(_LISTS[name], value))
        elif value != "":
            found[name] = value
    return found


async def _submitted(request: Request, folder: _Folder) -> tuple[NewObjective, Uploads]:
    """Return a new objective and its uploads, from a body that is JSON or a form."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return NewObjective.model_validate_json(await request.body()), {}
    fields, uploads = await read_form(request, folder)
    return NewObjective.model_validate(fields), uploads


Submitted = Annotated[tuple[NewObjective, Uploads], Depends(_submitted)]
