"""This module reads JSON in any wrapping, or a plain list, out of a model's reply."""

import json
import re
from typing import Any

import json_repair
from pydantic_core import from_json

from taskmill_planner.text.strings import clean, one_line

_TAGS = "think|thinking|reasoning|thought"
_REASONING = re.compile(rf"(?<!`)<({_TAGS})>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_UNOPENED_REASONING = re.compile(rf"\A.*</(?:{_TAGS})>(?!`)", re.DOTALL | re.IGNORECASE)
_JSON_START = re.compile(r"\A\{\s*'|\{\s*[\"}]|\[\s*[\"{\]\d]")
_MOST_STARTS = 40
_BULLET = re.compile(
    r"(?:[-*+•–]\s+(?:\[[ x]\]\s+)?|[・●]\s*|#\.\s*|#{1,6}\s+(?=\d)|#?\d{1,3}[.):](?!\d)\s*"
    r"|[\d０-９]{1,3}[、．）]\s*|[(（]\d{1,3}[)）]\s*|[①-⑳]\s*|(?:task|step)\s\d{1,3}[.:]\s*)",
    re.IGNORECASE,
)
_BOLD_OPENING = re.compile(r"^\*\*(.+?)\*\*")


def without_reasoning(text: str) -> str:
    """Return the text without its reasoning blocks.

    Some chat templates open the block themselves, so only its closing tag is seen.
    """
    return _UNOPENED_REASONING.sub("", _REASONING.sub("", text)).strip()


def json_values(text: str, *, cut_off: bool = False) -> list[Any]:
    """Return each JSON object or array in the text.

    Of one that was cut off, only the complete strings are kept.
    """
    decoder = json.JSONDecoder(strict=False)
    found: list[Any] = []
    position = 0
    for _ in range(_MOST_STARTS):
        if not (start := _JSON_START.search(text, position)):
            break
        try:
            value, position = decoder.raw_decode(text, start.start())
            found.append(value)
        except (ValueError, RecursionError):
            rest = text[start.start() :]
            if (mended := _mend(rest, cut_off)) is not None:
                return [*found, mended]
            position = start.start() + 1
    return found


def _mend(text: str, cut_off: bool) -> Any:
    """Return the value of malformed or cut-off JSON, or None if it can't be read.

    Only a whole object is repaired, because a repair would make a cut-off 1000 into 10.
    """
    whole = text[: text.rfind("}") + 1]
    try:
        if cut_off:
            return from_json(text, allow_partial=True)
        if whole.startswith("{") and whole.count("{") == whole.count("}"):
            return next(iter(as_list(json_repair.loads(whole))), None)
    except (ValueError, RecursionError):
        pass
    return None


def json_object(text: str, *keys: str, cut_off: bool = False) -> dict[str, Any] | None:
    """Return the first JSON object in the text that has one of the keys."""
    for value in json_values(text, cut_off=cut_off):
        if isinstance(value, dict) and any(key in value for key in keys):
            return value
    return None


def is_bare_json(text: str) -> bool:
    """Return whether the text is JSON, perhaps wrapped, rather than prose with an example of it."""
    size = sum(len(json.dumps(value, ensure_ascii=False)) for value in json_values(text))
    return bool(re.match(r"(?:```\w*|<\w+>)?\s*\[?\s*\{", text)) or size * 2 > len(text)


def list_items(text: str, *, cut_off: bool = False) -> list[str]:
    """Return a bulleted or numbered list's items, without markers, preamble or a cut-off end."""
    lines = text.split("\n")[: -1 if cut_off else None]
    if lines:  # drop a preamble on the first item's line, as in "Here it is: 1. Do this"
        lines[0] = re.sub(r"^[^\d:：]{0,200}[:：]\s*(?=1[.)、])", "", lines[0])
    marked = [(len(line) - len(line.lstrip()), *strip_marker(line)) for line in lines]
    items = [(indent, item) for indent, was_marked, item in marked if was_marked and item]
    top = min((indent for indent, _ in items), default=0)
    return [item for indent, item in items if indent <= top + 1]


def strip_marker(line: str) -> tuple[bool, str]:
    """Return whether the line had a list marker, and the line without it."""
    item, was_marked = line.strip(), False
    for _ in range(4):
        item = _BOLD_OPENING.sub(r"\1", item).strip()
        if marker := _BULLET.match(item):
            item, was_marked = item[marker.end() :], True
    return was_marked, item.strip()


def as_list(value: object) -> list[Any]:
    if value is None or value == "":
        return []
    return value if isinstance(value, list) else [value]


def as_text(value: object) -> str:
    """Return a string, a number or a list of them as clean text, and anything else as ""."""
    items = [item for item in as_list(value) if isinstance(item, str | int | float)]
    return clean(", ".join(map(str, items))).strip()


def as_title(value: object, *keys: str) -> str:
    """Return a one-line title from a string, or from a dict that has it under one of the keys."""
    if isinstance(value, dict):
        value = next((value[key] for key in keys if value.get(key)), "")
    return one_line(as_text(value)) if isinstance(value, str) else ""


def as_numbers(value: object) -> list[int]:
    """Return the whole numbers in a value such as 2, "2", "t2" or a list of these."""
    return [int(found) for found in re.findall(r"(?<![\d-])\d{1,9}(?!\d)", as_text(value))]


def as_flag(value: object) -> bool | None:
    """Return a boolean field's value, even if it is in quotes, or None if it is anything else."""
    return {"true": True, "false": False}.get(str(value).lower())
