"""This module writes the log to stderr, with keys hidden.

A command's lines are bare. A worker's lines have the time, or are JSON.
"""

import json
import logging
import sys
from contextlib import suppress
from datetime import UTC, datetime

from taskmill_config.settings import Settings
from taskmill_planner.text.strings import visible


class _Handler(logging.Handler):
    def __init__(self, settings: Settings, *, daemon: bool) -> None:
        super().__init__()
        self.settings, self._daemon = settings, daemon

    def emit(self, record: logging.LogRecord) -> None:
        message = self.settings.redact(self.format(record))
        level = record.levelname.lower()
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        if self.settings.log_format == "json":
            about = {
                key: getattr(record, key) for key in ("objective", "step") if hasattr(record, key)
            }
            message = json.dumps({"time": time, "level": level, "message": message, **about})
        elif self._daemon:
            message = f"{time} {level:7} {message}"
        # Work goes on if stderr is closed, or its disk is full.
        with suppress(OSError, ValueError, AttributeError):
            sys.stderr.write(f"{visible(message)}\n")  # looked up now: a live display replaces it


def configure(settings: Settings, *, daemon: bool) -> None:
    logging.basicConfig(handlers=[_Handler(settings, daemon=daemon)], format="%(message)s")
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.getLogger("taskmill").setLevel(level)
    if not daemon and level > logging.DEBUG:  # the progress display already tells of each step
        logging.getLogger("taskmill.runner").setLevel(logging.ERROR)
