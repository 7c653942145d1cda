"""This module reads and writes durations as people do: 90, 45s, 10m, 1h30m, 7d."""

import re

_UNIT_S = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


def parse_duration(value: object) -> object:
    """Turn text into seconds. A bare number is seconds already and is left for the validator."""
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError("should be a duration such as 90s, 10m, 1h30m or 7d")
    return sum(float(amount) * _UNIT_S[unit[0]] for amount, unit in re.findall(_PART, text))


def format_duration(seconds: float) -> str:
    """Return a duration in its two largest units, in a form that `parse_duration` reads."""
    rest = round(seconds)
    parts: list[str] = []
    for unit, size in _UNIT_S.items():
        amount, rest = divmod(rest, size)
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2]) or "0s"
