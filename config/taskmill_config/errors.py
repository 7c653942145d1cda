"""This module has one base error, with a subclass for each party that must act."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Flag(NamedTuple):
    """An option that a message mentions. A terminal shows its flag, and a page its label."""

    name: str  # as in Python, such as max_cost
    value: str = ""

    def __str__(self) -> str:
        return f"--{self.name.rstrip('_').replace('_', '-')} {self.value}".strip()


class Command(NamedTuple):
    """A sentence that gives a command to type. A page leaves it out, as it has buttons."""

    sentence: str

    def __str__(self) -> str:
        return f" {self.sentence}"


class TaskmillError(Exception):
    """Something went wrong that isn't a bug. The message names the cause and the mend.

    The message may come in parts, so that each front end can word the options in its own way:

        UsageError("Give a larger total with ", Flag("max_cost"), ".")
    """

    def __init__(self, *parts: str | Flag | Command) -> None:
        super().__init__(*parts)

    def __str__(self) -> str:
        return "".join(map(str, self.args))

    def for_a_form(self, label: Callable[[Flag], str]) -> str:
        """Return the message with each option under its label, and without commands."""
        parts = (part for part in self.args if not isinstance(part, Command))
        return "".join(label(part) if isinstance(part, Flag) else str(part) for part in parts)


class UsageError(TaskmillError):
    """The caller must change an argument or a setting. Its attribute is internal."""

    option: str | None = None  # the one at fault, so that a form can point to its field


class NotFound(UsageError):
    """There is no such objective, or it has no such file."""


class SetupError(TaskmillError):
    """The user must mend a service, an account or this machine; trying again won't help."""


class ServiceError(TaskmillError):
    """A service is away or busy; trying again later may help. Its attributes are internal."""

    def __init__(
        self, message: str, *, retry_after_s: float | None = None, maybe_billed: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s
        self.maybe_billed = maybe_billed


class Throttled(ServiceError):
    """A provider refused a call because of its rate limits."""


@contextmanager
def concerning(option: str) -> Iterator[None]:
    """Tag a UsageError that is raised here with the option at fault."""
    try:
        yield
    except UsageError as error:
        error.option = error.option or option
        raise
