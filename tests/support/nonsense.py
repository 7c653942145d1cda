"""Replies that no chain can use."""

import json

from support.script import plan
from support.server import Fail, Raw, Say

NONSENSE = [
    "",
    " \n ",
    "null",
    "[" * 5000,
    '{"a":' * 3000,
    "x" * 300_000,
    "9" * 9000 + " [1]",
    "\x1b[2J\x00\u202e",
    "<think>never closed",
    '{"tasks": 3, "criteria": {"a": 1}, "met": "yes", "order": {}, "answer": {"b": []}}',
    '{"tasks": [null, 1, [], {"title": {"x": 1}}, {"title": "ok", "after": [1e999, "x"]}]}',
    '{"tasks": ["\\ud800 lone"], "criteria": ["\\udfff"], "answer": "\\ud800"}',
    '{"tool": "TODO", "input": {"tasks": ["\\ud800", 5]}}',
    '{"tool": "\\ud800", "input": {"\\ud800": NaN}}',
    '{"tool": "Search", "input": {"query": "\\ud800", "x": 1e999}}',
    json.dumps(plan(*map(str, range(500)))),
    Say('{"tasks": [{"title": "Cut', cut_off=True),
    Say(calls=(("", "{"), ("Search", "[]"), ("TODO", '{"tasks": null}'))),
    Say(calls=(("TODO", {"tasks": "Again"}),) * 100),
    Say(calls=(("FinalAnswer", '{"answer": {"a": 1}, "found": "perhaps"}'),)),
    Raw(b"<html>Bad gateway</html>"),
    Raw(b'{"choices": []}'),
    Raw(b'{"choices": [{"message": {"role": "assistant", "content": "\\ud800"}}], "usage": {}}'),
    Fail(400, "no"),
]
