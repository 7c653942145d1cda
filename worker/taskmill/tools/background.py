"""This module runs an event loop in its own thread, so the worker's threads can call async code."""

import asyncio
import threading
from collections.abc import Awaitable
from typing import TypeVar

from langchain_core.tools import ToolException

T = TypeVar("T")


class Loop:
    """An event loop in a background thread, started on first use.

    One loop serves every call, as an async client can't be moved from one loop to another.
    """

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def run(self, work: Awaitable[T], seconds: float | None = None) -> T:
        """Run the work on the loop and return its result.

        After `seconds` the work is cancelled, and `TimeoutError` is raised.
        """
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_serve, args=(self._loop,), daemon=True).start()
            future = asyncio.run_coroutine_threadsafe(_bounded(work, seconds), self._loop)
        return future.result()

    def close(self) -> None:
        with self._lock:
            loop, self._loop = self._loop, None
            if loop:
                loop.call_soon_threadsafe(loop.stop)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop):  # it cancels leftover tasks at the end
        loop.run_forever()


async def _bounded(work: Awaitable[T], seconds: float | None) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await work
    except (SystemExit, KeyboardInterrupt) as error:  # these would stop the loop for everyone
        raise ToolException(repr(error)) from None
