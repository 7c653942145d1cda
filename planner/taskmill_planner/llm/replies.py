"""Read what a model meant from what it sent: JSON in any wrapping, or a plain list."""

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
    """Some chat templates open the reasoning block themselves, so only its end is seen."""
    return _UNOPENED_REASONING.sub("", _REASONING.sub("", text)).strip()


def json_values(text: str, *, cut_off: bool = False) -> list[Any]:
    """Each JSON object or array in the text. From one that was cut off, the whole strings."""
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
    """Only a whole object is repaired: a repair would make a cut-off 1000 into 10."""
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
    """The first JSON object that has one of the keys."""
    for value in json_values(text, cut_off=cut_off):
        if isinstance(value, dict) and any(key in value for key in keys):
            return value
    return None


def is_bare_json(text: str) -> bool:
    """Whether the text is JSON, at most wrapped, rather than prose that holds an example of it."""
    size = sum(len(json.dumps(value, ensure_ascii=False)) for value in json_values(text))
    return bool(re.match(r"(?:```\w*|<\w+>)?\s*\[?\s*\{", text)) or size * 2 > len(text)


def list_items(text: str, *, cut_off: bool = False) -> list[str]:
    """The items of a bulleted or numbered list, without markers, preamble or a last fragment."""
    lines = text.split("\n")[: -1 if cut_off else None]
    if lines:  # "Here it is: 1. Do this"
        lines[0] = re.sub(r"^[^\d:：]{0,200}[:：]\s*(?=1[.)、])", "", lines[0])
    marked = [(len(line) - len(line.lstrip()), *strip_marker(line)) for line in lines]
    items = [(indent, item) for indent, was_marked, item in marked if was_marked and item]
    top = min((indent for indent, _ in items), default=0)
    return [item for indent, item in items if indent <= top + 1]


def strip_marker(line: str) -> tuple[bool, str]:
    """Whether the line had a list marker, and the line without it."""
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
    """A string or number as clean text; a list of them, joined; anything else is nothing."""
    items = [item for item in as_list(value) if isinstance(item, str | int | float)]
    return clean(", ".join(map(str, items))).strip()


def as_title(value: object, *keys: str) -> str:
    """A one-line title, given bare or under one of the keys."""
    if isinstance(value, dict):
        value = next((value[key] for key in keys if value.get(key)), "")
    return one_line(as_text(value)) if isinstance(value, str) else ""


def as_numbers(value: object) -> list[int]:
    """The whole numbers in 2, "2", "t2" or a list of such."""
    return [int(found) for found in re.findall(r"(?<![\d-])\d{1,9}(?!\d)", as_text(value))]


def as_flag(value: object) -> bool | None:
    """A boolean field, which some models put in quotes. None if it is absent, or neither."""
    return {"true": True, "false": False}.get(str(value).lower())
