"""This module gets vectors from an OpenAI-compatible endpoint.

They are paid for by the objective whose step needs them.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

from taskmill_config.errors import ServiceError, SetupError
from taskmill_config.settings import Settings

PREFIX = "openai:"
_AT_ONCE = 64
_FRAME_TOKENS = 4  # the most that a tokenizer adds to a text


class Embedded(NamedTuple):
    vectors: list[list[float]]
    tokens: int | None  # None if the server didn't say


# A payer takes the most tokens that a call may cost, and makes the call. Outside a step there is no
# payer, and nobody is charged.
Payer = Callable[[int, Callable[[], Embedded]], Embedded]
payer: ContextVar[Payer | None] = ContextVar("payer", default=None)


class RemoteEmbedding:
    def __init__(self, settings: Settings) -> None:
        from taskmill.internet.clients import openai_client

        self._name = settings.embedding_model.removeprefix(PREFIX)
        self._client = openai_client(settings, settings.call_timeout)

    def __call__(self, texts: list[str]) -> list[Any]:
        vectors, pay = [], payer.get()
        for start in range(0, len(texts), _AT_ONCE):
            some = texts[start : start + _AT_ONCE]
            most_tokens = sum(len(text.encode()) + _FRAME_TOKENS for text in some)
            call = partial(self._call, some)
            vectors += (pay(most_tokens, call) if pay else call()).vectors
        return vectors

    def _call(self, texts: list[str]) -> Embedded:
        from taskmill_planner.llm.dialect import Dialect
        from taskmill_planner.llm.failures import classify

        try:
            reply = self._client.embeddings.create(model=self._name, input=texts)
            vectors = [item.embedding for item in sorted(reply.data, key=lambda d: d.index or 0)]
            return Embedded(vectors, reply.usage.prompt_tokens if reply.usage else None)
        except Exception as error:  # the client may raise anything on a malformed reply
            dialect = Dialect(
                no_credit="insufficient_quota", key_mend="Set a valid OPENAI_API_KEY."
            )
            failure = classify(error, f"The embedding model {self._name}", dialect)
        if isinstance(failure, ServiceError | SetupError):
            raise failure
        raise SetupError(f"Embedding failed ({failure}). Check embedding_model.")
