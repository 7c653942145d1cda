"""This module sorts a model client's exceptions by who must act: a retry, the user, or the
chain."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from langchain_core.exceptions import ContextOverflowError

from taskmill_config.errors import ServiceError, SetupError, Throttled
from taskmill_planner.llm.dialect import Dialect
from taskmill_planner.llm.requests import ModelError, PromptTooLong, Refused
from taskmill_planner.text.strings import clean, one_line
from taskmill_planner.types import Tokens

_OVERFLOW = r"context.(?:length|window|size|limit)|too many tokens|(?:prompt|input) is too long"
_OVERFLOW += r"|exceeds the maximum number of tokens"
_OVER_THE_RATE = r"request too large"  # larger than a whole minute's rate limit
_MODERATION = r"content_filter|content_policy|invalid_prompt|requires moderation|was flagged"
_NO_ROUTE = r"no endpoints found that (?:support|can handle)"
_BAD_GENERATION = (
    r"tool_use_failed|json_validate_failed|(?:error parsing|failed to parse) (?:tool call|input)"
    r"|does not match the expected \S* ?format"
)
_UNKNOWN_MODEL = r"model_not_found|(?:unknown|invalid) model|model.{0,80}(?:not found|not exist)"
_IN_FLIGHT = r"in.flight"  # OpenRouter holds credit for each call until that ends
_LONGEST_RETRY_AFTER_S = 3600
_MOST_CAUSES = 10


class Rejected(Exception):
    """The endpoint found fault with the request, perhaps with one of its parameters."""


class UnreadableReply(ModelError):
    """The endpoint sent something that isn't a usable reply, and may have charged for it."""


class DiscardedReply(UnreadableReply):
    """The provider ended a reply in a way that makes it unusable, and said what it cost."""

    def __init__(self, why: str, tokens: Tokens) -> None:
        super().__init__(why)
        self.tokens = tokens


class _Answer(NamedTuple):
    """An error that a server sent."""

    status: int
    said: str
    codes: str = ""  # whatever else its body held
    parameter: str = ""
    retry_after: str = ""

    def matches(self, pattern: str) -> bool:
        return bool(pattern and re.search(pattern, f"{self.codes} {self.said}", re.IGNORECASE))


def classify(error: Exception, label: str, dialect: Dialect) -> Exception:
    """Return Taskmill's own exception for a model client's error.

    Each client has classes of its own, so those of the libraries under it are matched by name.
    """
    causes = _causes(error)
    answer = next(filter(None, map(_answer_in, causes)), None)
    if isinstance(error, ContextOverflowError) and not (answer and answer.status == 429):
        return PromptTooLong(answer.said if answer else _text(error))
    if answer:
        return _about_money(answer, label, dialect) or _by_answer(answer, label, dialect)
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    if "ReplyTooLarge" in kinds:
        return UnreadableReply(f"{label} sent a reply that was too large to be one.")
    if kinds & {"ConnectError", "ConnectTimeout", "ConnectionRefusedError", "ProxyError"}:
        return ServiceError(f"{label} can't be reached.")
    if kinds & {"TimeoutException", "TimeoutError", "APITimeoutError"}:
        return ServiceError(f"{label} did not answer in time.", maybe_billed=True)
    if kinds & {"TransportError", "ConnectionError", "APIConnectionError"}:
        return ServiceError(f"The connection to {label} was dropped.", maybe_billed=True)
    if getattr(error, "is_retryable", False):
        return ServiceError(f"{label} failed: {_text(error)}", maybe_billed=True)
    return UnreadableReply(f"{label} gave no usable reply: {type(error).__name__}: {_text(error)}")


def _about_money(answer: _Answer, label: str, dialect: Dialect) -> Exception | None:
    status, said = answer.status, answer.said
    if status == 402 and answer.matches(_IN_FLIGHT):
        return Throttled(
            f"{label} answered 402: {said}", retry_after_s=_seconds(answer.retry_after)
        )
    if status == 402 or answer.matches(dialect.no_credit):
        return SetupError(f"The account for {label} is out of credit ({said}). Add credit.")
    if status == 429 and answer.matches(dialect.no_quota):
        mend = "Raise the account's limit or tier, or use another model."
        return SetupError(f"The account for {label} has no quota left ({said}). {mend}")
    return None


def _by_answer(answer: _Answer, label: str, dialect: Dialect) -> Exception:
    status, said = answer.status, answer.said
    if status < 500 and answer.matches(_MODERATION):
        return Refused.by(label, said)
    if status in (401, 403) or answer.matches(dialect.bad_key):
        other = "If it is valid, check that it may use this model, and from this region."
        return SetupError(f"{label} refused access ({status}: {said}). {dialect.key_mend} {other}")
    if status == 413 or answer.matches(_OVER_THE_RATE if status == 429 else _OVERFLOW):
        return PromptTooLong(said)
    if answer.matches(_BAD_GENERATION):
        return UnreadableReply(f"{label} could not read its own reply: {said}")
    # OpenRouter and llama.cpp answer this way when they can't call tools.
    if answer.matches(_NO_ROUTE) or "--jinja" in said:
        return Rejected(said)
    if status in (404, 405) or (status < 500 and answer.matches(_UNKNOWN_MODEL)):
        return SetupError(f"{label} was not found ({said}). {dialect.model_mend}")
    if status in (408, 409, 425, 429) or status >= 500:
        return (Throttled if status == 429 else ServiceError)(
            f"{label} answered {status}: {said}",
            retry_after_s=_seconds(answer.retry_after),
            maybe_billed=status == 504,
        )
    return Rejected(f"{said} {answer.parameter}".strip())


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and len(causes) < _MOST_CAUSES:
        causes.append(cause)
    return causes


def _answer_in(error: BaseException) -> _Answer | None:
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    body: Any = next(filter(None, (getattr(error, n, None) for n in ("body", "details"))), None)
    # LangChain raises this for an error that came with status 200.
    if type(error) is ValueError and error.args:
        if isinstance(error.args[0], dict):
            status, body = error.args[0].get("code"), error.args[0]
            status = status if isinstance(status, int) and status >= 400 else 502
        elif str(error).startswith("Unexpected response type"):
            status = 502
    if not isinstance(status, int) or status < 400:
        return None
    body = body[0] if isinstance(body, list) else body  # Gemini's compatible endpoint sends a list
    body = body.get("error", body) if isinstance(body, dict) else body
    fields = dict(body) if isinstance(body, dict) else {}
    said = fields.pop("message", None) or body or getattr(error, "error", None) or error
    if cause := _upstream_cause(fields.get("metadata")):
        said = f"{said}: {cause}"
    headers = getattr(getattr(error, "response", None), "headers", {})
    delay = re.search(r"'retryDelay': '([\d.]+)s'", str(fields))
    wait = headers.get("retry-after") or (delay[1] if delay else "")
    return _Answer(status, _text(said), _text(fields), str(fields.get("param") or ""), wait)


def _upstream_cause(metadata: Any) -> object:
    """Return the words of the provider behind OpenRouter, whose own message says nothing."""
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    with suppress(TypeError, ValueError, RecursionError):
        raw = json.loads(raw or "")
    for field in ("error", "message"):
        raw = raw.get(field, raw) if isinstance(raw, dict) else raw
    return raw


def _text(said: object) -> str:
    return one_line(clean(str(said)))[:1000]


def _seconds(retry_after: str) -> float | None:
    try:
        if re.fullmatch(r"\d+(\.\d+)?", retry_after):
            return min(float(retry_after), _LONGEST_RETRY_AFTER_S)
        seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return None
    return max(0.0, min(float(seconds), _LONGEST_RETRY_AFTER_S))
