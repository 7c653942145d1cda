"""What a small model is shown of the tables, and the slips in its SQL that code can mend.

A table's line reads: name(column TYPE ['a value', …], "another column" TYPE) -- a remark
"""

import re
from collections.abc import Sequence

from taskmill_planner.text.language import language_of
from taskmill_planner.text.words import term_set

_MOST_TABLES = 4
_LITERAL = r"'(?:[^']|'')*'"
_QUOTED = r'"(?:[^"]|"")*"'
_COLUMN = re.compile(rf"({_QUOTED}|\w+) (?:BIGINT|DOUBLE|DATE|TIMESTAMP|BOOLEAN|VARCHAR)\b")
_SPAN = re.compile(r" \[\d[\d :.-]* to \d[\d :.-]*\]")
_KEY = re.compile(r"(?:id|key|code|no|number)\"?$", re.IGNORECASE)
_CONDITION = re.compile(
    r"\b(WHERE|AND) ((?:(?! AND | OR | GROUP | ORDER | LIMIT )[^()]|\((?:[^()]|\(\))*\))+)",
    re.IGNORECASE,
)
_TODAY = re.compile(r"getdate|now\(|current_date", re.IGNORECASE)
_ABOUT_TIME = term_set("today yesterday day week month quarter year recent last past ago now")


def name_of(line: str) -> str:
    return line.partition("(")[0]


def spaced(text: str) -> str:
    """TempHighF and unit_price as the words that a person would use."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text)


def name_terms(text: str) -> set[str]:
    return term_set(spaced(text))


def relevant(lines: Sequence[str], question: str) -> list[str]:
    """A small model joins whatever it is shown, so a second table needs a reason to be there."""
    first, *others = lines
    unexplained = term_set(question) - name_terms(first.rpartition(" -- ")[0] or first)
    keys = {column.lower() for column in _COLUMN.findall(first) if _KEY.search(column)}

    def is_needed(line: str) -> bool:
        columns = {column.lower() for column in _COLUMN.findall(line)}
        named = name_terms(name_of(line)) & term_set(question)
        return bool(named or keys & columns or unexplained & name_terms(line.partition(" -- ")[0]))

    # Shown the span of a column's dates, it filters on them without being asked to.
    return [_SPAN.sub("", line) for line in (first, *filter(is_needed, others))][:_MOST_TABLES]


def mended(query: str, lines: Sequence[str]) -> str:
    """Names get the quotes that they need, and values the capitals that the table has."""
    schema = "\n".join(lines)
    values = re.findall(_LITERAL, schema)
    spelled = {value.lower(): value for value in values}
    awkward = [name for name in _COLUMN.findall(schema) if not name.strip('"').isidentifier()]
    quoted: dict[str, str] = {
        form.lower(): name for name in awkward for form in _loose_forms(name[1:-1])
    }
    loose = [rf"(?<!\w){re.escape(form)}(?!\w)" for form in sorted(quoted, key=len, reverse=True)]

    def mend(match: re.Match[str]) -> str:
        text = match[0]
        if text.startswith("'"):
            return text if text in values else spelled.get(text.lower(), text)
        if text.startswith(("`", '"')):
            return quoted.get(text[1:-1].lower(), f'"{text[1:-1]}"')
        return quoted.get(text.lower(), text)

    pattern = "|".join([_LITERAL, _QUOTED, "`[^`]*`", *loose])
    return re.sub(pattern, mend, query, flags=re.IGNORECASE).strip().rstrip(";")


def without_unasked(query: str, question: str) -> str:
    """It makes up conditions: on today's date, or on one of the very groups that it should rank."""
    asked = term_set(question)

    def is_unasked(condition: str) -> bool:
        if _TODAY.search(condition):
            return not asked & _ABOUT_TIME
        equal = re.fullmatch(rf"(\S+) = ({_LITERAL})", condition)
        ranked = equal and re.search(rf"GROUP BY {re.escape(equal[1])} ORDER BY", query, re.I)
        return bool(equal and ranked and not term_set(equal[2]) & asked)

    def prune(match: re.Match[str]) -> str:
        return f"{match[1]} true" if is_unasked(match[2]) else match[0]

    if re.search(r"\b(?:OR|BETWEEN)\b", query, re.IGNORECASE) or language_of(question) != "en":
        return query
    return re.sub(r" AND true\b| WHERE true\b(?! AND)", "", _CONDITION.sub(prune, query))


def _loose_forms(name: str) -> list[str]:
    """A column named 2024 is left alone: in a query, that may well be the number."""
    forms = [name, name.replace(" ", "_")]
    return forms if any(map(str.isalpha, name)) else []
