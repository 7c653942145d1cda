"""One base error, with a subclass for each party that must act."""

from collections.abc import Iterator
from contextlib import contextmanager


class TaskmillError(Exception):
    """Something went wrong that isn't a bug. The message names the cause and the mend."""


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


@contextmanager
def concerning(option: str) -> Iterator[None]:
    """Tag a UsageError that is raised here with the option at fault."""
    try:
        yield
    except UsageError as error:
        error.option = error.option or option
        raise
