"""When a schedule fires."""

from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill.schedules.times import after
from taskmill.store.schedules import Times


def following(cron, start, count, zone="Europe/Oslo"):
    moment, found = datetime.fromisoformat(start).timestamp(), []
    for _ in range(count):
        moment = after(Times(cron=cron, timezone=zone), moment)
        found.append(f"{datetime.fromtimestamp(moment, ZoneInfo(zone)):%d %H:%M%z}"[:-2])
    return found


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 8 * * 1", "2027-03-20T00:00+01", ["22 08:00+01", "29 08:00+02"]),
        ("30 2 * * *", "2027-03-27T12:00+01", ["28 03:30+02", "29 02:30+02"]),
        ("30 2 * * *", "2027-10-30T12:00+02", ["31 02:30+02", "01 02:30+01"]),
        ("30 * * * *", "2027-10-31T02:00+02", ["31 02:30+02", "31 02:30+01", "31 03:30+01"]),
        ("30 * * * *", "2027-03-28T01:00+01", ["28 01:30+01", "28 03:30+02", "28 04:30+02"]),
    ],
)
def test_clock_changes(cron, start, expected):
    assert following(cron, start, len(expected)) == expected


@given(
    st.sampled_from(["Europe/Oslo", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    st.integers(0, 3),
    st.sampled_from(["03-26", "04-02", "09-03", "10-01", "10-29"]),
)
def test_a_daily_time_fires_once_on_each_day(zone, hour, day):
    days = [int(at[:2]) for at in following(f"15 {hour} * * *", f"2027-{day}T12:00Z", 5, zone)]
    assert all(b == a + 1 or b == 1 for a, b in pairwise(days))


@given(st.floats(1, 10**6), st.floats(0, 10**8))
def test_an_interval_keeps_its_beat_and_never_gives_a_time_twice(every, later):
    times = Times(every=every, start=1_800_000_000)
    first = after(times, times.start + later)
    assert 0 < first - times.start - later <= every * 1.0001
    assert after(times, first) == pytest.approx(first + every, abs=0.001)
