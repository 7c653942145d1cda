"""Sort a model client's exceptions by who must act: a retry, the user, or the chain."""

import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import openai
from langchain_core.exceptions import ContextOverflowError

from taskmill_config.errors import ServiceError, SetupError
from taskmill_planner.llm.requests import ModelError, PromptTooLong
from taskmill_planner.text.strings import clean, one_line

_NO_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|_spend_limit_exceeded"
)
_OVERFLOW = re.compile(
    r"context.(?:length|window|size)|too many tokens|(?:prompt|input) is too long", re.IGNORECASE
)
_OVER_THE_RATE = re.compile(r"request too large", re.IGNORECASE)  # for any minute's allowance
_BAD_GENERATION = re.compile(
    r"tool_use_failed|json_validate_failed|(?:error parsing|failed to parse) tool call",
    re.IGNORECASE,
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(?:unknown|invalid) model|model.{0,80}(?:not found|not exist)", re.IGNORECASE
)
_LONGEST_RETRY_AFTER_S = 3600


class Refusal(Exception):
    """The endpoint found fault with the request, perhaps with one of its parameters."""


class UnreadableReply(ModelError):
    """The endpoint answered, and may have charged for it, with something that is no reply."""


def classify(error: Exception, label: str) -> Exception:
    said = _message(error)
    status = getattr(error, "status_code", None)
    if isinstance(error, ContextOverflowError):
        return PromptTooLong(said)
    if isinstance(status, int) and status >= 400:
        return _by_status(error, status, said, label)
    if isinstance(error, openai.APITimeoutError | TimeoutError):
        unsent = isinstance(error.__cause__, httpx2.ConnectTimeout)
        return ServiceError(f"{label} did not answer in time.", maybe_billed=not unsent)
    if isinstance(error, openai.APIConnectionError | ConnectionError):
        if _was_refused(error):
            return ServiceError(f"{label} can't be reached.")
        return ServiceError(f"The connection to {label} was dropped.", maybe_billed=True)
    if getattr(error, "is_retryable", False):
        return ServiceError(f"{label} failed: {said}", maybe_billed=True)
    return UnreadableReply(f"{label} gave no usable reply: {type(error).__name__}: {said}")


def _by_status(error: Exception, status: int, said: str, label: str) -> Exception:
    details = f"{getattr(error, 'code', '')} {getattr(error, 'type', '')} {said}"
    if status == 402 or _NO_MONEY.search(details):
        return SetupError(f"The account for {label} is out of credit ({said}). Add credit.")
    if status in (401, 403):
        return SetupError(f"{label} refused the key ({status}). Set a valid OPENAI_API_KEY.")
    if status == 413 or (_OVER_THE_RATE if status == 429 else _OVERFLOW).search(details):
        return PromptTooLong(said)
    if _BAD_GENERATION.search(details):
        return UnreadableReply(f"{label} could not read its own reply: {said}")
    if status in (404, 405) or _UNKNOWN_MODEL.search(details):
        mend = "Check the model's name and OPENAI_BASE_URL; with Ollama, pull the model first."
        return SetupError(f"{label} was not found ({said}). {mend}")
    if status == 500 and "--jinja" in said:  # llama.cpp's way to say that it has no tools
        return Refusal(said)
    if status in (408, 409, 425, 429) or status >= 500:
        return ServiceError(
            f"{label} answered {status}: {said}",
            retry_after_s=_retry_after_s(error),
            maybe_billed=status == 504,
        )
    return Refusal(f"{said} {getattr(error, 'param', None) or ''}".strip())


def _message(error: Exception) -> str:
    body: Any = getattr(error, "body", None)
    said = body.get("message", body) if isinstance(body, dict) else body or error
    return one_line(clean(str(said)))[:1000]


def _was_refused(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, httpx2.ConnectError | ConnectionRefusedError):
            return True
        error = error.__cause__
    return False


def _retry_after_s(error: Exception) -> float | None:
    value = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    try:
        if re.fullmatch(r"\d+(\.\d+)?", value):
            return min(float(value), _LONGEST_RETRY_AFTER_S)
        seconds = parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return None
    return max(0.0, min(float(seconds), _LONGEST_RETRY_AFTER_S))
