"""A script for the model server that tells the chains apart and plays a competent model."""

import re

from support.server import Say
from taskmill_planner.prompts import prompt

_CHAINS = {
    "creation": "plan",
    "review": "review",
    "screening": "screen",
    "prioritization": "order",
    "execution": "task",
    "finishing": "finish",
    "opening": "finish",
    "section": "finish",
    "conversation": "chat",
    "revision": "revise",
    "judging": "judge",
    "judging_values": "judge",
    "absence_sources": "where",
    "absence": "absence",
    "row": "row",
    "records": "records",
    "table": "design",
    "listing": "listing",
    "further_searches": "searches",
    "repair": "repair",
    "comparing": "compare",
}


def is_from(asked, template):
    """Whether the request was made from this prompt, however that is worded."""
    return asked.text.startswith(template.text.split("\n")[1].partition("$")[0])


def chain_of(asked):
    return next((chain for name, chain in _CHAINS.items() if is_from(asked, prompt(name))), None)


def title_of(asked):
    found = re.search(r"^Your task: (.*)$", asked.text, re.MULTILINE)
    return found[1] if found else None


def results_in(asked):
    """What the agent's tool calls have returned so far."""
    told = [text for role, text in asked.messages[2:] if role != "assistant"]
    return [text for text in told if not text.startswith("Your answer was not taken")]


def cite(asked, words):
    """The marker of the numbered sentence that holds the words."""
    return re.search(rf"^(\[\d+\]) .*{re.escape(words)}", asked.text, re.MULTILINE)[1]


def call(name, /, **arguments):
    return Say(calls=((name, arguments),))


def answer(text, found=True):
    return call("FinalAnswer", answer=text, found=found)


def task(title, criteria=(1,), after=()):
    return {"title": title, "criteria": list(criteria), "after": list(after)}


def table_task(title, **fields):
    return task(title, **fields) | {"table": True}


def design(*columns, rows="files", **fields):
    """A table's design. Each column is written as NAME or NAME:TYPE."""
    written = [column.partition(":") for column in columns]
    listed = [
        {"name": n, "type": kind or "text", "question": f"What {n}?"} for n, _, kind in written
    ]
    return {"name": "results", "rows": rows, "columns": listed} | fields


def plan(*tasks, criteria=("It is answered",), evidence=False):
    return {
        "criteria": [{"text": text, "needs_evidence": evidence} for text in criteria],
        "tasks": [task(item) if isinstance(item, str) else item for item in tasks],
    }


def unmet(*titles):
    return {"met": [], "tasks": [task(title) for title in titles]}


def all_met(asked):
    numbers = re.findall(r"^(\d+)\. ", asked.text, re.MULTILINE)
    return {"met": [{"criterion": int(n), "tasks": []} for n in numbers], "tasks": []}


def recite(asked):
    results = re.findall(r"^Result: (.*)$", asked.text, re.MULTILINE)
    return f"ANSWER: {results[-1]}\n\n" + "\n\n".join(results)


def claims_in(asked):
    """Those that a judge or a repair is asked about, in order."""
    listed = asked.text.rpartition("\nClaims:\n")[2]
    return re.findall(r"^\d+\. (?:\(.*?\) )?(.*)$", listed, re.MULTILINE)


def judging(figures=(), **rulings):
    """A judge that supports each claim, unless it holds the words given for another verdict."""

    def verdict(claim):
        return next((name for name, words in rulings.items() if words in claim), "supported")

    return lambda asked: {
        "verdicts": [
            {"claim": n, "verdict": verdict(claim), "reason": "", "figures": list(figures)}
            for n, claim in enumerate(claims_in(asked), 1)
        ]
    }


def lacking(words=None):
    """A reader that finds nothing, unless a sentence holds these words."""

    def read(asked):
        found = re.findall(rf"^\[(\d+)\] .*{re.escape(words)}", asked.text, re.M) if words else []
        numbers = range(1, len(claims_in(asked)) + 1)
        return {"claims": [{"claim": n, "sentences": list(map(int, found))} for n in numbers]}

    return read


def bare(answer):
    """An answer without the note that no judge saw it."""
    return re.sub(r" \[[^\]]+\]$", "", answer) if not answer.endswith("[unverified]") else answer


ONLY_QUOTES = " [only its quote was checked]"  # after an answer that no judge saw


def text_of(result):
    """Its report, without what the check of its claims adds at the end."""
    return re.split(
        r"\n\n(?:Claims: |## Claims that failed|## How claims|No judge ran)", result.report
    )[0]


class Script:
    """Set a chain's attribute to a reply, a function of the request, or a tuple to play in turn.

    Once a tuple is used up, the chain gets its default again.
    """

    def __init__(self):
        self._defaults = {
            "plan": plan("Do the work"),
            "review": all_met,
            "screen": {"keep": []},
            "order": {"order": []},
            "task": lambda asked: f"Did: {title_of(asked)}",
            "finish": recite,
            "chat": answer("Hello!"),
            "revise": answer("Hello!"),
            "judge": judging(no_claim="Hello!"),
            "repair": {"claims": []},
            "compare": {},
            "absence": lacking(),
            "searches": {"searches": []},
            None: "OK",
        }
        self.before = lambda asked: None  # may return a reply that takes the chain's place

    def __call__(self, asked):
        if (early := self.before(asked)) is not None:
            return early
        chain = chain_of(asked)
        reply = getattr(self, chain or "other", ())
        if isinstance(reply, tuple):
            setattr(self, chain or "other", reply[1:])
            reply = reply[0] if reply else self._defaults[chain]
        return reply(asked) if callable(reply) else reply
