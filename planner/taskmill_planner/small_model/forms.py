"""This module makes the calls to a small model, each a short form that follows worked examples."""

from typing import Any

from taskmill_planner.briefs import Situation
from taskmill_planner.llm.requests import Request, ask, ask_for_json, object_schema
from taskmill_planner.runtime import Runtime
from taskmill_planner.small_model.prompts import prompt
from taskmill_planner.text.sentences import whole_sentences

_PURPOSES = {
    "kind": "task_creation",
    "alone": "task_creation",
    "opening": "task_creation",
    "message": "conversation",
    "voice": "conversation",
}
_USUAL_PURPOSE = "task_execution"


def fill_in(
    runtime: Runtime, brief: Situation, name: str, fields: dict[str, Any], **values: str
) -> dict[str, Any]:
    """Have the model fill in a form, and return its fields.

    `name` is the prompt's name, and `fields` has the schema of each field of the reply.
    """
    purpose, schema = _PURPOSES.get(name, _USUAL_PURPOSE), object_schema(**fields)
    return ask_for_json(runtime.model, brief.limits, purpose, prompt(name), schema, **values)


def write(runtime: Runtime, brief: Situation, name: str, tokens: int, **values: str) -> str:
    def request(room: int) -> Request:
        return Request(_PURPOSES.get(name, _USUAL_PURPOSE), prompt(name).fit(room, **values))

    reply = ask(runtime.model, brief.limits, request, output_tokens=tokens)
    return f"{whole_sentences(reply.text).strip()} […]".strip() if reply.cut_off else reply.text
