"""The one fake in the tests: a scripted OpenAI-compatible server on loopback."""

import base64
import io
import json
import re
import threading
import time
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


@dataclass
class Asked:
    """A request, in the same form whichever API it came by."""

    path: str
    body: dict
    headers: dict
    messages: list  # (role, text)
    at: float = field(default_factory=time.monotonic)

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def tokens(self):
        """As a rather wasteful tokenizer would count them."""
        size = len(self.text.encode()) + len(json.dumps(self.body.get("tools", "")))
        return size * 3 // 10 + 1600 * len(self.pictures)

    @cached_property
    def pictures(self):
        """The JPEG pictures in its body, wherever its API has them."""
        found = re.findall(r'[",]([/_]9j[/_][\w+/=-]+)"', json.dumps(self.body))
        return [Image.open(io.BytesIO(base64.b64decode(data, b"-_"))) for data in found]

    @property
    def cap(self):
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in names if name in self.body), None)


@dataclass
class Say:
    text: str = ""
    calls: tuple = ()  # (name, arguments)
    cut_off: bool = False
    usage: bool = True
    headers: dict = field(default_factory=dict)


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Bytes in place of a reply; None drops the connection."""

    body: bytes | None


class Unbilled(Raw):
    """A gateway's own words, with the status 200."""


class Endless:
    """A reply that goes on until its client hangs up."""


class LoopbackServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # clients get killed in mid-request

    def close(self):
        self.shutdown()
        self.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def read_body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        defaults = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)


class ModelServer(LoopbackServer):
    """`script` maps an Asked to a Say, Fail or Raw, or to a string or JSON value to say."""

    def __init__(self, script):
        super().__init__(_Handler)
        self.script = script
        self.context_tokens = None
        self.models = [{"id": "scripted"}]
        self.embedding_width = 8
        self.embedded = []
        self.asked = []
        self.billed = []  # (Asked, input tokens, output tokens)
        self.errors = []

    @property
    def tokens(self):
        return sum(sent + said for _, sent, said in self.billed)


class _Handler(QuietHandler):
    def do_GET(self):
        if self.server.models is not None:  # or the connection is dropped
            self.send(200, {"data": self.server.models})

    def do_POST(self):
        server, body = self.server, json.loads(self.read_body())
        if self.path.endswith("/embeddings"):
            return self._embed(body["input"])
        responses = self.path.endswith("/responses")
        items = body["input" if responses else "messages"]
        asked = Asked(self.path, body, dict(self.headers), [message_of(item) for item in items])
        server.asked.append(asked)
        reply = self._refusal(asked, items) or self._scripted(asked)
        if isinstance(reply, Fail):
            error = {"message": reply.message, "code": reply.code, "type": "error"}
            return self.send(reply.status, {"error": error}, reply.headers)
        if isinstance(reply, Endless):
            self.send(200, b"", {"Content-Length": str(10**12)})
            while True:
                self.wfile.write(b" " * 65_536)
        if isinstance(reply, Raw):
            if not isinstance(reply, Unbilled):
                server.billed.append((asked, asked.tokens, 0))
            return reply.body is not None and self.send(200, reply.body)
        said = min(asked.cap or 10**6, 1 + len(reply.text + str(reply.calls)) // 4)
        server.billed.append((asked, asked.tokens, said))
        body = (response if responses else completion)(reply, asked.tokens, said)
        return self.send(200, body, reply.headers)

    def _refusal(self, asked, items):
        """What a real server would refuse."""
        limit = self.server.context_tokens
        if limit and asked.tokens + (asked.cap or 0) > limit:
            return Fail(400, "Your input is too long.", "context_length_exceeded")
        made = [call["id"] for item in items for call in item.get("tool_calls") or ()]
        made += [item["call_id"] for item in items if item.get("type") == "function_call"]
        answered = [item["tool_call_id"] for item in items if item.get("role") == "tool"]
        answered += [i["call_id"] for i in items if i.get("type") == "function_call_output"]
        if made != answered:
            self.server.errors.append(AssertionError(f"calls {made} got results {answered}"))
        return None

    def _scripted(self, asked):
        try:
            reply = self.server.script(asked)
        except Exception as error:
            self.server.errors.append(error)
            return Fail(401)
        if isinstance(reply, Say | Fail | Raw | Endless):
            return reply
        return Say(reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False))

    def _embed(self, texts):
        self.server.embedded += texts
        width = self.server.embedding_width
        vectors = [[text.count(chr(97 + n)) + 0.1 for n in range(width)] for text in texts]
        data = [{"embedding": v, "index": n} for n, v in enumerate(vectors)]
        self.send(200, {"data": data, "usage": {"prompt_tokens": len("".join(texts)) // 4}})


def message_of(item):
    content = item.get("content") or item.get("output") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    role = item.get("role") or ("tool" if "output" in item else "assistant")
    return role, content


def _calls(reply):
    for number, (name, arguments) in enumerate(reply.calls):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield f"call_{number}", {"name": name, "arguments": text}


def completion(reply, sent, said):
    calls = [{"id": i, "type": "function", "function": call} for i, call in _calls(reply)]
    message = {"role": "assistant", "content": reply.text, "tool_calls": calls or None}
    reason = "length" if reply.cut_off else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": sent, "completion_tokens": said, "total_tokens": sent + said}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": usage if reply.usage else None,
    }


def response(reply, sent, said):
    text = {"type": "output_text", "text": reply.text, "annotations": []}
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}]
    output += [{"type": "message", "id": "m", "role": "assistant", "content": [text]}]
    output += [{"type": "function_call", "id": "f", "call_id": i, **c} for i, c in _calls(reply)]
    usage = {"input_tokens": sent, "output_tokens": said, "total_tokens": sent + said}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "incomplete" if reply.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
        "output": output,
        "usage": usage if reply.usage else None,
    }
