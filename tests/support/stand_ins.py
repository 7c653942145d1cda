"""A loopback server that stands in for one of the providers.

It wants that provider's key, and refuses a tool loop that doesn't send back what came with a call.
"""

import json
from dataclasses import dataclass

from support.providers import KEY, THOUGHT_TOKENS
from support.server import Asked, LoopbackServer, QuietHandler, Say


@dataclass
class Fault:
    kind: str  # "refusal", or one of the provider's errors


@dataclass
class Ended:
    """A reply that the provider ends with this word."""

    ending: str
    say: Say


class StandIn(LoopbackServer):
    """`script` maps an Asked to a Say or a Fault, or to a string or JSON value to say."""

    def __init__(self, provider, script):
        super().__init__(_Handler)
        self.provider, self.script = provider, script
        self.asked, self.errors = [], []
        self.tokens = 0  # that it has billed

    @property
    def variables(self):
        provider = self.provider
        key = {provider.key_variable: KEY} if provider.key_variable else {}
        address = {provider.url_variable: self.url + provider.suffix}
        return {"TASKMILL_MODEL": provider.model, **address, **key, **dict(provider.variables)}


class _Handler(QuietHandler):
    def do_GET(self):
        self.send(200, self.server.provider.listing(self.path))

    def do_POST(self):
        server, provider, body = self.server, self.server.provider, json.loads(self.read_body())
        if self.path == "/api/show":
            return self.do_GET()
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            asked = Asked(self.path, body, headers, provider.messages(body))
            server.asked.append(asked)
            assert provider.cap(body) > 0
            assert not provider.lacks_parts(body), provider.errors["parts"][1]
            reply = server.script(asked) if provider.key(headers) == KEY else Fault("bad key")
        except Exception as error:
            server.errors.append(error)
            return self.send(401, {})
        return self._answer(asked, reply)

    def _answer(self, asked, reply):
        server, provider = self.server, self.server.provider
        if reply == Fault("refusal"):
            server.tokens += asked.tokens + THOUGHT_TOKENS
            return self.send(200, provider.refusal(asked.body, asked.tokens))
        if isinstance(reply, Fault):
            status, *words = provider.errors[reply.kind]
            return self.send(status, provider.error(status, *words))
        ending, reply = (reply.ending, reply.say) if isinstance(reply, Ended) else (None, reply)
        if not isinstance(reply, Say):
            reply = Say(reply if isinstance(reply, str) else json.dumps(reply))
        said = 1 + len(reply.text + str(reply.calls)) // 4
        server.tokens += asked.tokens + said + THOUGHT_TOKENS
        made = provider.reply(asked.body, reply, asked.tokens, said)
        return self.send(200, provider.ended(made, ending) if ending else made)
