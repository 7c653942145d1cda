"""This module is the scripted model's own process. The model "after-2" answers after 2 s.

It takes stock of as many lots as the objective says, one task a lot, for Taskmill or for BabyAGI.
"""

import re
import sys
import time

from support import directory, records
from support.script import (
    all_met,
    answer,
    call,
    chain_of,
    judging,
    plan,
    results_in,
    table_task,
    title_of,
    unmet,
)
from support.server import Asked, ModelServer
from support.table import copying, reporting

A_ROUND = 25
CONTRACTS = "Review the contracts"
_FIXED = {
    "screen": {"keep": list(range(1, A_ROUND + 1))},
    "order": {"order": []},
    "chat": answer("Hello!"),
}
_COLOURS = ["red", "blue", "green", "black", "white", "grey", "pink", "brown", "gold", "teal"]
_THINGS = ["crates", "lamps", "ropes", "nets", "oars", "tents", "maps", "pans", "rugs", "saws"]
_PLACES = ["attic", "barn", "cellar", "dock", "shed", "hall", "loft", "mill", "porch", "yard"]


def objective(lots: int) -> str:
    return f"Take stock of {lots} lots"


def lot(number: int) -> str:
    """Return a lot's description, which has no name or figure.

    With nothing to tell it apart, its task is compared with every earlier one, as a worst case.
    """
    colour, thing, place = (number // 10**digit % 10 for digit in range(3))
    return f"{_COLOURS[colour]} {_THINGS[thing]} in the {_PLACES[place]}"


def titles(start: int, stop: int) -> list[str]:
    return [f"Count the {lot(number)}" for number in range(start, stop)]


def reply(asked: Asked) -> object:
    stated = re.search(r"Take stock of (\d+) lots", asked.text)
    lots = int(stated[1]) if stated else 0
    if (chain := chain_of(asked)) in _FIXED:
        return _FIXED[chain]
    match chain:
        case "plan":
            return plan(*titles(0, min(lots, A_ROUND)))
        case "review":
            done = max(map(int, re.findall(r"^t(\d+)\. ", asked.text, re.MULTILINE)))
            more = titles(done, min(lots, done + A_ROUND))
            return unmet(*more) if more else all_met(asked)
        case "row" if CONTRACTS in asked.text:
            return _any_cells(asked)
        case "row":
            return copying(asked)
        case "judge" | "records":
            return (judging() if chain == "judge" else records.reading)(asked)
        case "task" if "(rows)" in asked.text:
            return reporting(asked)
        case "task":
            return _task(asked)
        case "finish":
            results = re.findall(r"^Result: (.*)$", asked.text, re.MULTILINE)
            return "\n\n".join(["ANSWER: All are counted.", *results])
    return _babyagi(asked.text, lots)


def _any_cells(asked: Asked) -> object:
    """Give each column a value and a sentence from another place in the document."""
    sentences = re.findall(r"^\[(\d+)\] ([A-Za-z]+ [A-Za-z]+)", asked.text, re.MULTILINE)
    columns, cells = re.findall(r"^- (\w+) \((\w+)\): ", asked.text, re.MULTILINE), []
    for at, (name, kind) in enumerate(columns):
        number, words = sentences[at * len(sentences) // len(columns)]
        value = {"text": words, "bool": "true"}.get(kind, "")
        cells.append({"column": name, "sentences": [int(number)] * bool(value), "value": value})
    return {"cells": cells}


def _of_mills(asked: Asked) -> object:
    """Return the reply to a request of the objective that tabulates mills."""
    match chain_of(asked):
        case "plan":
            return plan(table_task("List the mills"), evidence=True)
        case "design":
            return directory.DESIGN
        case "listing":
            return directory.listing(asked)
        case "searches":
            return {"searches": []}
        case "task" if directory.is_for_a_row(asked):
            return directory.looking_up(asked)
    return reply(asked)


def _task(asked: Asked) -> object:
    if shown := re.search(r"^(\[\d+\]) (.*)\.$", asked.text, re.MULTILINE):
        return f"{shown[2]} {shown[1]}."
    offered = [tool["function"]["name"] for tool in asked.body.get("tools", ())]
    if "Search" in offered and not results_in(asked):  # in earlier rounds' findings
        return call("Search", query=title_of(asked))
    return f"Done: {title_of(asked)}."


def _babyagi(prompt: str, lots: int) -> str:
    first, *rest = titles(0, lots)
    if "task creation AI" in prompt:
        return "\n".join(rest) if f"description: {first}" in prompt else ""
    if "task prioritization AI" in prompt:
        return "\n".join(f"{n}. {title}" for n, title in enumerate(rest, 2) if title in prompt)
    return "Done."


def _after_its_latency(asked: Asked) -> object:
    time.sleep(float(asked.body["model"].removeprefix("after-")))
    is_of_mills = directory.OBJECTIVE in asked.text or chain_of(asked) == "listing"
    return (_of_mills if is_of_mills else reply)(asked)


if __name__ == "__main__":
    print(ModelServer(_after_its_latency).url, flush=True)
    sys.stdin.read()  # it ends with the benchmark
