"""This module sets up HTTP clients for the services that the settings name.

Each reply has a size limit, and one deadline for the whole of it.
"""

import ipaddress
import json
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from urllib.request import getproxies

import httpx
import httpx2

from taskmill.internet import rate_limits
from taskmill_config.errors import SetupError
from taskmill_config.settings import Settings
from taskmill_config.urls import OPENAI_URL

LARGEST_REPLY_BYTES = 32_000_000
_IN_A_REPLY = (
    "choices",
    "output",
    "content",
    "candidates",
    "promptFeedback",
    "usage",
    "usageMetadata",
    "done",
    "data",
)
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


class ReplyTooLarge(Exception):
    pass


class _Bounded(httpx.SyncByteStream, httpx2.SyncByteStream):
    """A response stream that raises when it passes the size limit or the deadline.

    It serves both httpx and httpx2, as providers' clients use either. Both close the socket when it
    raises.
    """

    def __init__(self, stream: Any, deadline: float, *, is_packed: bool) -> None:
        self._stream, self._deadline = stream, deadline
        self._unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32) if is_packed else None

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            if self._unpacker:  # done here, as the library would unpack it to any size
                chunk = self._unpacker.decompress(chunk, LARGEST_REPLY_BYTES + 1 - size)
            if (size := size + len(chunk)) > LARGEST_REPLY_BYTES:
                raise ReplyTooLarge
            if time.monotonic() > self._deadline:
                raise TimeoutError("it did not finish its reply in time")
            yield chunk

    def close(self) -> None:
        self._stream.close()


def client_options(url: str, *, unmasks: bool = True) -> dict[str, Any]:
    """Return the options for an HTTP client that limits each reply's size and time.

    The client's time-out for one read also becomes the deadline for the whole reply.
    """
    on_response = [_read_within_limits, _unmask_error] if unmasks else [_read_within_limits]
    hooks = {"request": [_set_deadline], "response": [*on_response, rate_limits.note]}
    return {"trust_env": uses_proxy_settings(url), "event_hooks": hooks}


def uses_proxy_settings(url: str) -> bool:
    """Return whether proxy settings apply to the URL.

    They never do for a server on this machine.
    """
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        host = "localhost" if address.is_loopback or address.is_unspecified else host
    if host == "localhost":
        return False
    for kind, proxy in getproxies().items():
        scheme, named, _ = proxy.partition("://")
        if kind in ("http", "https", "all") and named and scheme not in _PROXY_SCHEMES:
            mend = "Write it with http://, https:// or socks5://, or unset it."
            raise SetupError(f"{kind.upper()}_PROXY starts with {scheme[:20]}://. {mend}")
    return True


def openai_options(url: str, key: str | None) -> dict[str, Any]:
    """Return the options for OpenAI's client, or for LangChain's wrapper around it.

    The URL's query is passed on, because Azure has its API version there.
    """
    base, _, query = url.partition("?")
    return {
        "base_url": base,
        "api_key": key or "none",
        "default_query": dict(parse_qsl(query)),
        "default_headers": {"api-key": key} if key and "api-version=" in query else {},
        "max_retries": 0,
        "http_client": httpx2.Client(follow_redirects=True, **client_options(url)),
    }


def openai_client(settings: Settings, timeout_s: float) -> Any:
    import openai

    key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else None
    options = openai_options(settings.openai_base_url or OPENAI_URL, key)
    return openai.OpenAI(timeout=timeout_s, **options)


def _set_deadline(request: Any) -> None:
    request.headers["Accept-Encoding"] = "gzip"
    seconds = request.extensions.get("timeout", {}).get("read") or float("inf")
    request.extensions["deadline"] = time.monotonic() + seconds


def _read_within_limits(response: Any) -> None:
    is_packed = response.headers.pop("Content-Encoding", "identity") != "identity"
    deadline = response.request.extensions["deadline"]
    response.stream = _Bounded(response.stream, deadline, is_packed=is_packed)
    response.read()


def _unmask_error(response: Any) -> None:
    """Give an error status to a 200 response that is really an error.

    A gateway in trouble may answer 200 with an error object, a web page or a line of text.
    """
    if response.status_code != 200:
        return
    try:
        error = _error_in(json.loads(response.content))
    except (ValueError, RecursionError):
        # A broken reply was still paid for, so it keeps its status.
        is_a_broken_reply = response.content.lstrip().startswith((b"{", b"data:"))
        error = None if is_a_broken_reply else {}
    if error is not None:
        code = str(error.get("code"))
        response.status_code = int(code) if re.fullmatch(r"[45]\d\d", code) else 502


def _error_in(body: Any) -> dict[str, Any] | None:
    if not isinstance(body, dict):
        return {}
    choices = body.get("choices")
    for part in (body, *(choices[:1] if isinstance(choices, list) else ())):
        if isinstance(part, dict) and (error := part.get("error")):
            return error if isinstance(error, dict) else {}
    return None if any(body.get(field) is not None for field in _IN_A_REPLY) else body
