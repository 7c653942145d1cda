"""This module works out when a schedule fires."""

import math
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from taskmill.store.schedules import Times
from taskmill_config.durations import parse_duration
from taskmill_config.errors import Flag, UsageError, concerning

_LONGEST_S = 10 * 366 * 86400
_LARGEST_CLOCK_CHANGE = timedelta(hours=2)
_NAMED_TIMES = ("@hourly", "@daily", "@weekly", "@monthly", "@yearly")
_CRON = 'Give minute, hour, day, month and weekday, as in "0 8 * * 1" for Mondays at 8.'


def checked_times(
    every: float | str | None, cron: str | None, timezone: str | None, now: float
) -> Times:
    with concerning("every"):
        if (every is None) == (cron is None):
            raise UsageError(
                "Say when, with either ",
                Flag("every", "1d"),
                " or ",
                Flag("cron", '"0 8 * * 1"'),
                ".",
            )
    if cron is not None:
        return _by_the_calendar(cron, timezone, now)
    with concerning("timezone"):
        if timezone is not None:
            raise UsageError(
                Flag("timezone"),
                " goes with ",
                Flag("cron"),
                ". ",
                Flag("every"),
                " counts from now, in any zone.",
            )
    return Times(every=_seconds(every), start=now, timezone=_zone(None))


@concerning("cron")
def _by_the_calendar(cron: str, timezone: str | None, now: float) -> Times:
    times = Times(cron=" ".join(cron.split()), timezone=_zone(timezone))
    try:
        if len(cron.split()) != 5 and cron.strip() not in _NAMED_TIMES:
            raise ValueError("it doesn't have five fields")
        if re.search(r"(?i)\b[rh]\b", cron):
            raise ValueError("a time that is random can't be kept")
        after(times, now)
    except ValueError as error:
        why = "no such day ever comes" if "failed to find" in str(error) else str(error)[:100]
        raise UsageError(
            Flag("cron"), f" {cron[:60]!r} won't do: {why.rstrip('.')}. {_CRON}"
        ) from None
    return times


def first(times: Times, now: float) -> float:
    return now if times.every else after(times, now)


def after(times: Times, moment: float) -> float:
    """Return the first firing time that is later than `moment`."""
    if times.every:
        passed = math.floor((moment - times.start) / times.every + 1e-6)
        return times.start + (passed + 1) * times.every
    from croniter import croniter

    zone = ZoneInfo(times.timezone)
    start = datetime.fromtimestamp(moment, zone).replace(tzinfo=None) - _LARGEST_CLOCK_CHANGE
    # These are wall-clock times, which ignore daylight saving.
    readings = croniter(times.cron, start)
    is_hourly = readings.expanded[1] == ["*"]
    best, latest = math.inf, datetime.max
    while (reading := readings.get_next(datetime)) <= latest:
        if later := [at for at in _moments(reading, zone, is_hourly=is_hourly) if at > moment]:
            best, latest = min(best, *later), min(latest, reading + _LARGEST_CLOCK_CHANGE)
    return best


def _moments(reading: datetime, zone: ZoneInfo, *, is_hourly: bool) -> list[float]:
    """Return the timestamps at which a wall clock shows this time.

    A time that the clocks skip fires just after the change. One that they repeat fires once, unless
    the schedule is hourly.
    """
    once, again = (reading.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    return [once, again] if is_hourly and again > once else [once]


@concerning("every")
def _seconds(every: object) -> float:
    try:
        seconds = parse_duration(every)
    except ValueError:
        seconds = None
    if not (isinstance(seconds, int | float) and 1 <= seconds <= _LONGEST_S):
        raise UsageError(
            Flag("every"), " takes a time from 1s to 10 years, such as 30m, 12h or 7d."
        )
    return seconds


@concerning("timezone")
def _zone(name: str | None) -> str:
    from tzlocal import get_localzone_name

    try:
        return ZoneInfo(name if name is not None else get_localzone_name() or "UTC").key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        which = "This machine's time zone" if name is None else f"The time zone {name[:60]!r}"
        raise UsageError(
            f"{which} is unknown. Give ", Flag("timezone"), " as in Europe/Oslo."
        ) from None
