"""This module has two simple rivals: one search with one call, and a plain LangChain agent."""

from typing import Any

from langchain_core.tools import StructuredTool

from rig.bench import Bench
from rig.records import Attempt
from taskmill_planner.llm.replies import as_text, json_object
from taskmill_planner.llm.requests import STRING, object_schema

_AGENT_STEPS = 10  # five model calls, and the searches between them
_EXAMPLES = [
    (
        "## Orn Bridge\nThe Orn Bridge opened in 1931. It was designed by Ida Holm.\n"
        "## Ida Holm\nHolm studied in Oslo. She was born in Turku.",
        "Where was the architect of the Orn Bridge born?",
        "Turku",
    ),
    (
        "## Mara Quill\nMara Quill is a cellist from Perth.\n## Jon Reyes\nJon Reyes is a pianist.",
        "Are Mara Quill and Jon Reyes both musicians?",
        "yes",
    ),
    (
        "## Lantern Quartet\nThe quartet was formed in 2004. Its concerts last 80 minutes.",
        "How long is a concert by the Lantern Quartet?",
        "80 minutes",
    ),
]


def single_answer(bench: Bench, question: str) -> Attempt:
    """Answer with one search and one model call, which gets worked examples and a reply schema."""
    messages = [("system", "Answer the question from the text, in a few words. Reply in JSON.")]
    for text, asked, answer in _EXAMPLES:
        messages += [("user", f"{text}\n\nQuestion: {asked}"), ("ai", f'{{"answer": "{answer}"}}')]
    schema = {"name": "answer", "schema": object_schema(answer=STRING), "strict": True}
    body = {"response_format": {"type": "json_schema", "json_schema": schema}}
    with bench.peer(reply_tokens=200) as peer:
        messages.append(("user", f"{peer.search(question)}\n\nQuestion: {question}"))
        reply = peer.llm.invoke(messages, extra_body=body).text
    answer = as_text((json_object(reply, "answer", cut_off=True) or {}).get("answer"))
    return peer.attempt([answer], finished=bool(answer))


def tool_agent(bench: Bench, question: str) -> Attempt:
    from langchain.agents import create_agent
    from langgraph.errors import GraphRecursionError

    system = "Use the search tool to find the facts. Then answer in a few words, with no sentence."
    with bench.peer(reply_tokens=256) as peer:
        search = StructuredTool.from_function(
            peer.search, name="search", description="Search the documents."
        )
        agent: Any = create_agent(peer.llm, [search], system_prompt=system)
        try:
            state = agent.invoke({"messages": [question]}, {"recursion_limit": _AGENT_STEPS})
        except GraphRecursionError:
            return peer.attempt([""], finished=False)
    answer = state["messages"][-1].text
    return peer.attempt([answer], finished=bool(answer))
