"""This module runs work in threads that can be abandoned, since a thread can't be killed."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


class Overdue(Exception):
    pass


def in_a_thread(work: Callable[[], T]) -> Future[T]:
    """Start the work in a daemon thread, and return its future.

    Unlike an executor's thread, this one doesn't keep the process from ending.
    """
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # even sys.exit() in a tool is only that tool's failure
            future.set_exception(
                error if isinstance(error, Exception) else RuntimeError(repr(error))
            )

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future


def within(seconds: float, work: Callable[[], T]) -> T:
    """Return the work's result, or raise `Overdue` after `seconds`.

    This bounds the whole call, whereas a client's own time-out only bounds each read.
    """
    if not wait([future := in_a_thread(work)], seconds).done:
        raise Overdue
    return future.result()
