"""This module loads settings from flags, the environment, `.env` and `taskmill.toml`.

Each of these outranks those after it.
"""

import codecs
import difflib
import io
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from dotenv import dotenv_values
from pydantic import ValidationError

from taskmill_config.errors import Flag, UsageError, concerning
from taskmill_config.settings import Settings

_PREFIX = "TASKMILL_"
_UNPREFIXED = {  # names that others chose
    *("openai_api_key", "openai_base_url", "ollama_host"),
    *("anthropic_api_key", "anthropic_base_url", "gemini_api_key", "google_gemini_base_url"),
    *("google_api_key", "google_cse_id", "tavily_api_key", "searxng_url"),
}


class _Given(NamedTuple):
    name: str
    value: object
    origin: str | None  # where it is written, or None for an override


class _BadOverride(Flag):
    """This part opens the message on a bad override. A form puts the field's label in its place."""

    def __str__(self) -> str:
        return f"Bad setting: {self.name}"


def variable_for(name: str) -> str:
    return name.upper() if name in _UNPREFIXED else _PREFIX + name.upper()


def load_settings(**overrides: object) -> Settings:
    """Return the settings of this folder and environment. An override of None is ignored."""
    layers = [
        *_from_toml(Path("taskmill.toml")),
        *_from_variables(read_dotenv(), " in .env"),
        *_from_variables(os.environ, ""),
        *_from_overrides(overrides),
    ]
    return _validate({}, {given.name: given for given in layers})


def override(settings: Settings, **overrides: object) -> Settings:
    given = {item.name: item for item in _from_overrides(overrides)}
    return _validate(settings.model_dump(exclude_unset=True), given)


def read_dotenv() -> dict[str, str]:
    values = dotenv_values(stream=io.StringIO(_read(Path(".env"))))
    return {key: value for key, value in values.items() if value is not None}


def _read(path: Path) -> str:
    """Return a file's text, if it exists. It may be UTF-16 or have a BOM, as Windows saves it."""
    if not path.is_file():
        return ""
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}. Check its permissions.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _from_toml(path: Path) -> Iterator[_Given]:
    try:
        table = tomllib.loads(_read(path))
    except tomllib.TOMLDecodeError as error:
        mend = 'Write one setting a line, as in: max_time = "10m"'
        raise UsageError(f"{path} is not valid TOML: {error}. {mend}") from None
    for name, value in table.items():
        _require_known(name, Settings.model_fields, f" in {path}")
        yield _Given(name, value, f"{name} in {path}")


def _from_variables(variables: Mapping[str, str], where: str) -> Iterator[_Given]:
    names = {variable_for(name): name for name in Settings.model_fields}
    for variable, value in variables.items():
        if variable.startswith(_PREFIX):
            _require_known(variable, names, where)
        if variable in names and value.strip():
            yield _Given(names[variable], value.strip(), variable + where)


def _from_overrides(overrides: Mapping[str, object]) -> Iterator[_Given]:
    for name, value in overrides.items():
        _require_known(name, Settings.model_fields, "")
        if value is not None:
            yield _Given(name, value, None)


def _require_known(name: str, known: Iterable[str], where: str) -> None:
    if name not in known:
        bare = {candidate.removeprefix(_PREFIX): candidate for candidate in known}
        nearest = difflib.get_close_matches(name.removeprefix(_PREFIX), bare, n=1, cutoff=0)[0]
        raise UsageError(f"Unknown setting {name}{where}. Did you mean {bare[nearest]}?")


def _validate(base: Mapping[str, object], given: Mapping[str, _Given]) -> Settings:
    try:
        return Settings.model_validate({**base, **{n: item.value for n, item in given.items()}})
    except ValidationError as error:
        # The value is left out: it may be a key, or a URL that holds a password.
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        name, *within = first["loc"] or [None]
        inner = f"({'.'.join(map(str, within))}) " if within else ""
        if not name:
            raise UsageError(f"Bad setting: {problem}.") from None
        origin = given[str(name)].origin
        subject = f"Bad setting: {origin}" if origin else _BadOverride(str(name))
        with concerning(str(name)):
            raise UsageError(subject, f" {inner}{problem}.") from None
