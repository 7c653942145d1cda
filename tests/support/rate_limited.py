"""A script that has a provider's limit on tokens a minute, and states it as OpenAI does."""

import json
import threading
import time
from collections import deque
from dataclasses import replace

from support.server import Fail, Say


class RateLimited:
    """Counts a request's prompt and its output cap, over a sliding minute."""

    def __init__(self, script, tokens, minute_s=60, latency_s=0):
        self._script, self._minute_s, self._latency_s = script, minute_s, latency_s
        self._recent, self._lock = deque(), threading.Lock()
        self.limit, self.refused, self.accepted = tokens, 0, []  # each is (time, tokens)

    def __call__(self, asked):
        wanted, now = asked.tokens + (asked.cap or 0), time.monotonic()
        with self._lock:
            while self._recent and self._recent[0][0] < now - self._minute_s:
                self._recent.popleft()
            left = self.limit - sum(tokens for _, tokens in self._recent)
            if wanted > left:
                self.refused += 1
                said = "Request too large" if wanted > self.limit else "Rate limit reached"
                return Fail(429, f"{said} on tokens per min (TPM)", headers=self._headers(left))
            self._recent.append((now, wanted))
            self.accepted.append((now, wanted))
        time.sleep(self._latency_s)
        reply = self._script(asked)
        if not isinstance(reply, Say):
            reply = Say(reply if isinstance(reply, str) else json.dumps(reply))
        return replace(reply, headers=self._headers(left - wanted))

    def _headers(self, left):
        return {
            "x-ratelimit-limit-tokens": str(self.limit),
            "x-ratelimit-remaining-tokens": str(left),
        }
