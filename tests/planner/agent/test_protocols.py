"""Reading a move from a reply that is cut off, or only looks like a call."""

import pytest
from langchain_core.tools import Tool

from taskmill_planner.agent.protocols import Move, read_move
from taskmill_planner.llm.requests import Reply, ToolCall

TOOLS = {"send": Tool("send", str, "Send a letter.")}
PROSE = "The settings should look like this:\n{'name': 'send', 'to': 'ann'}\nand that is all."


def native(name, arguments, cut_off=False):
    return Reply(tool_calls=(ToolCall(name=name, arguments=arguments),), cut_off=cut_off)


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        (Reply(text=PROSE), Move(answer=PROSE)),
        (
            Reply(text='{"answer": "", "found": false, "tool": "send", "input": "a', cut_off=True),
            Move(is_cut=True),
        ),
        (
            native("FinalAnswer", '{"answer": "One is here. Two is', True),
            Move((), "One is here. Two is", is_cut=True),
        ),
        (native("final_answer", '{"answer": "None.", "found": true}'), Move((), "None.", True)),
        (
            Reply(text="Final Answer: It isn't there.\nFound: false"),
            Move((), "It isn't there.", False),
        ),
        (Reply(text="Found: false"), Move(found=False)),
    ],
)
def test_the_move(reply, move):
    assert read_move(reply, TOOLS) == move
