"""This module defines `Provider`, and the types and helpers that all model providers share."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from taskmill.local.threads import Overdue, within
from taskmill.store.records import Price
from taskmill_config.errors import ServiceError
from taskmill_config.loading import variable_for
from taskmill_config.settings import Settings
from taskmill_config.urls import without_credentials
from taskmill_planner.llm.dialect import Dialect

_ASKING_S = 5
_SMALLEST_WINDOW = 1024


class Remote(NamedTuple):
    """One model at one server."""

    provider: "Provider"
    model: str
    url: str
    key: str | None

    @property
    def address(self) -> str:
        return without_credentials(self.url)


class Stated(NamedTuple):
    """What a server reports about a model. A size that it doesn't report is 0."""

    context_tokens: int = 0
    parameters: int = 0
    is_text_only: bool = False
    price: Price | None = None


class Adopted(NamedTuple):
    """A model that was given in Python, with its own retries turned off."""

    llm: Any
    context_tokens: int = 0
    thinking_budget: int = 0


@dataclass(frozen=True)
class Provider:
    prefix: str  # what its models' names start with
    key_setting: str | None
    url_setting: str
    default_url: str
    price_list: str | None  # its id at genai-prices; None if its models cost nothing
    langchain_class: str
    # Asks the server about a model at no cost. Raises ServiceError if the server can't be reached.
    ask: Callable[[Remote], Stated]
    # Returns a LangChain model with the given context window.
    connect: Callable[[Remote, Settings, int], Any]
    adopt: Callable[[Any], Adopted]
    dialect: Dialect

    def key(self, settings: Settings) -> str | None:
        secret = getattr(settings, self.key_setting) if self.key_setting else None
        return str(secret.get_secret_value()) if secret else None

    def url(self, settings: Settings) -> str:
        return str(getattr(settings, self.url_setting) or self.default_url)


def ask_for_json(
    server: Remote, url: str, headers: Mapping[str, str], body: object = None
) -> dict[str, Any]:
    """Return the server's JSON reply, or an empty dict if it gives no usable one.

    `ServiceError` is raised if the server can't be reached.
    """
    import httpx2

    from taskmill.internet.clients import ReplyTooLarge, client_options

    try:
        with httpx2.Client(timeout=_ASKING_S, **client_options(url, unmasks=False)) as client:
            ask = partial(
                client.request, "POST" if body else "GET", url, headers=headers, json=body
            )
            reply = within(_ASKING_S, ask)  # even the headers may trickle in
        said = reply.json() if reply.is_success else {}
    except (ValueError, RecursionError, ReplyTooLarge, zlib.error):
        return {}
    except (OSError, Overdue, httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = str(error) or "it did not answer in time"
        mend = f"Start the server, or correct {variable_for(server.provider.url_setting)}."
        raise ServiceError(f"Can't reach the model at {server.address} ({cause}). {mend}") from None
    return said if isinstance(said, dict) else {}


def number_in(stated: Any, *keys: str) -> int:
    found = (stated.get(key) for key in keys) if isinstance(stated, dict) else ()
    return next((n for n in found if isinstance(n, int) and n >= _SMALLEST_WINDOW), 0)


def entries_in(stated: dict[str, Any], key: str) -> list[dict[str, Any]]:
    listed = stated.get(key)
    return [e for e in listed if isinstance(e, dict)] if isinstance(listed, list) else []
