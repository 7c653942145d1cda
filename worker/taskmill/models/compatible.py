"""This module makes LangChain's OpenAI client send back the extra fields in a server's replies."""

from typing import Any

import httpx2
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI

from taskmill.internet.clients import openai_options

# These hold reasoning, as DeepSeek and OpenRouter name it, and Gemini's signatures.
_ADDED = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_KEPT = "server_fields"


class _Echoing(ChatOpenAI):
    def _create_chat_result(
        self, response: Any, generation_info: dict[str, Any] | None = None
    ) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        body = response if isinstance(response, dict) else response.model_dump(warnings=False)
        for generation, choice in zip(result.generations, body["choices"], strict=True):
            said = choice["message"]
            own, calls = _added(said), list(map(_added, said.get("tool_calls") or ()))
            if own or any(calls):
                generation.message.additional_kwargs[_KEPT] = {"message": own, "calls": calls}
        return result

    def _get_request_payload(self, input_: Any, **options: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **options)
        messages = self._convert_input(input_).to_messages()
        for message, sent in zip(messages, payload.get("messages", ()), strict=False):
            if kept := message.additional_kwargs.get(_KEPT):
                sent |= kept["message"]
                for call, added in zip(sent.get("tool_calls", ()), kept["calls"], strict=False):
                    call |= added
        return payload


def chat_model(model: str, url: str, key: str | None, *, responses: bool = False) -> ChatOpenAI:
    """Return a LangChain client for a model at an OpenAI-compatible server.

    The API is always stated, because LangChain would otherwise choose one by the model's name.
    """
    options = openai_options(url, key)
    # LangChain always makes an async client, though we never use it.
    options["http_async_client"] = httpx2.AsyncClient(trust_env=False)
    if responses:
        options["store"] = False
    return _Echoing(name="ChatOpenAI", model=model, use_responses_api=responses, **options)


def _added(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: fields[name] for name in _ADDED if fields.get(name) is not None}
