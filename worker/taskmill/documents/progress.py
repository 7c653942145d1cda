"""This module words the progress message that is shown while files are read."""

from taskmill_config.durations import format_duration


def reading_progress(
    done: int, total: int, left_s: float | None = None, doing: str = "reading"
) -> str:
    estimate = f", about {format_duration(max(1, round(left_s)))} left" if left_s else ""
    return f"{doing} files: {done:,} of {total:,} done{estimate}"
