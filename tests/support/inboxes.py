"""Loopback servers that take notices."""

import email
import email.policy
import json

from aiosmtpd.controller import Controller

from support.processes import free_port
from support.server import LoopbackServer, QuietHandler


class Hook(LoopbackServer):
    """`status` is what it answers, or a function that gives that."""

    def __init__(self):
        super().__init__(_Handler)
        self.target = f"json://127.0.0.1:{self.server_port}/s3cret-path"
        self.status, self.received = 200, []
        self.asked = None  # the latest notice, whether or not it was taken

    @property
    def titles(self):
        return [notice["title"].removeprefix("Taskmill: ") for notice in self.received]


class _Handler(QuietHandler):
    def do_POST(self):
        notice, status = json.loads(self.read_body()), self.server.status
        self.server.asked = notice
        if (status := status() if callable(status) else status) == 200:
            self.server.received.append(notice)
        self.send(status, {})


class Mailbox:
    def __init__(self):
        self.received, port = [], free_port()  # (recipients, message)
        self.target = f"mailto://127.0.0.1:{port}?from=mill@example.com&to=team@example.com"
        self._server = Controller(self, "127.0.0.1", port)
        self._server.start()

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.received.append((envelope.rcpt_tos, message))
        return "250 OK"

    def close(self):
        self._server.stop()
