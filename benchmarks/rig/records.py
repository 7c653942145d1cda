"""This module stores each finished attempt as a line of JSON, so that a run can be resumed."""

from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from taskmill import UsageError


class Attempt(BaseModel):
    """What one system made of one question or objective."""

    id: str = ""
    model: str = ""
    answers: list[str]  # more than one only for BabyAGI, which is scored by its best task result
    report: str = ""
    finished: bool
    abstained: bool = False
    sources: list[str] = []  # file names: those cited, or for a peer all that it was shown
    quotes: list[tuple[str, str]] = []  # the source and text of each quote marked as verified
    calls: int
    tokens: int
    seconds: float = 0
    trace: list[str] = []


def load(path: Path) -> dict[str, Attempt]:
    attempts = {}
    for line in path.read_bytes().split(b"\n") if path.exists() else []:
        try:
            attempt = Attempt.model_validate_json(line)
        except ValidationError:
            continue  # cut short by an interruption, so it is attempted again
        attempts[attempt.id] = attempt
    return attempts


def complete(
    path: Path, model: str, ids: Iterable[str], attempt: Callable[[str], Attempt]
) -> list[Attempt]:
    """Return the attempts for these ids, after making and storing those that the file lacks."""
    stored, ids = load(path), list(ids)
    if others := {earlier.model for earlier in stored.values()} - {model}:
        raise UsageError(f"{path} holds results of {min(others)}. Give another --out for {model}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    for name in ids:
        if name not in stored:
            stored[name] = attempt(name).model_copy(update={"id": name, "model": model})
            with path.open("a", encoding="utf-8") as file:
                file.write(f"\n{stored[name].model_dump_json()}")
    return [stored[name] for name in ids]
