"""What each provider's API takes and gives, from its documentation and its client's source."""

import base64
import json
from typing import ClassVar

from support.server import Say, completion, message_of, response

KEY = "stand-in-key-0123456789"
WINDOW = 20_000
THOUGHT_TOKENS = 300
CACHED_TOKENS = 50
WORDS = "I can't help with that."
_SIGNATURE = base64.b64encode(b"signed thought").decode()


class OpenAI:
    """The Responses API."""

    model, key_variable, url_variable, suffix = (
        "gpt-5.4-mini",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        "/v1",
    )
    variables: ClassVar = {"TASKMILL_OPENAI_API": "responses"}
    errors: ClassVar = {
        "bad key": (401, "Incorrect API key provided", "invalid_api_key"),
        "no access": (403, "Country, region, or territory not supported", None),
        "no credit": (429, "You exceeded your current quota", "insufficient_quota"),
        "rate limit": (429, "Rate limit reached for requests", "rate_limit_exceeded"),
        "overflow": (400, "Your input exceeds the window", "context_length_exceeded"),
        "parts": (400, "'function_call' was provided without its required 'reasoning' item", None),
    }

    def key(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def listing(self, path):
        return {"data": [{"id": self.model, "context_window": WINDOW}]}

    def error(self, status, message, code):
        return {"error": {"message": message, "type": code, "code": code}}

    def messages(self, body):
        return [message_of(item) for item in body["input"] if item.get("type") != "reasoning"]

    def cap(self, body):
        return body["max_output_tokens"]

    def schema(self, body):
        return body.get("text", {}).get("format", {}).get("schema")

    def effort(self, body):
        return body["reasoning"]["effort"]

    def lacks_parts(self, body):
        kinds = [item.get("type") for item in body["input"]]
        return "function_call" in kinds and "reasoning" not in kinds

    def reply(self, body, say, sent, said):
        made = response(say, sent, said + THOUGHT_TOKENS)
        if "reasoning.encrypted_content" in body.get("include", ()):
            made["output"][0]["encrypted_content"] = _SIGNATURE
        remark = {"type": "output_text", "text": "Let me think aloud. ", "annotations": []}
        aloud = {"type": "message", "id": "c", "role": "assistant", "phase": "commentary"}
        made["output"].insert(1, aloud | {"content": [remark]})
        made["usage"]["input_tokens_details"] = {"cached_tokens": CACHED_TOKENS}
        made["usage"]["output_tokens_details"] = {"reasoning_tokens": THOUGHT_TOKENS}
        return made

    def refusal(self, body, sent):
        made = self.reply(body, Say(), sent, 0)
        made["output"][-1]["content"] = [{"type": "refusal", "refusal": WORDS}]
        return made


class DeepSeek(OpenAI):
    model = "deepseek-reasoner"
    variables: ClassVar = {"TASKMILL_INPUT_PRICE": "0.5", "TASKMILL_OUTPUT_PRICE": "2"}
    errors: ClassVar = OpenAI.errors | {
        "no credit": (402, "Insufficient Balance", "invalid_request_error"),
        "overflow": (400, "This model's maximum context length is 20000 tokens.", None),
        "parts": (400, "Missing `reasoning_content` field in the assistant message", None),
    }

    def messages(self, body):
        return list(map(message_of, body["messages"]))

    def cap(self, body):
        return body["max_tokens"]

    def schema(self, body):
        return body.get("response_format", {}).get("json_schema", {}).get("schema")

    def effort(self, body):
        return body["reasoning_effort"]

    def lacks_parts(self, body):
        calling = [message for message in body["messages"] if message.get("tool_calls")]
        return not all(message.get("reasoning_content") == "Hmm." for message in calling)

    def reply(self, body, say, sent, said):
        made = completion(say, sent, said + THOUGHT_TOKENS)
        made["choices"][0]["message"]["reasoning_content"] = "Hmm."
        made["usage"]["prompt_tokens_details"] = {"cached_tokens": CACHED_TOKENS}
        return made

    def refusal(self, body, sent):
        made = self.reply(body, Say(), sent, 0)
        made["choices"][0]["message"]["refusal"] = WORDS
        return made


class OpenRouter(DeepSeek):
    """It lists its prices, and wraps the errors of the providers behind it."""

    model, variables = "maker/new-model", ()
    errors: ClassVar = DeepSeek.errors | {
        "rate limit": (402, "This would exceed your credits given your in-flight requests.", None),
    }

    def listing(self, path):
        pricing = {"prompt": "0.0000005", "completion": "0.000002"}
        return {"data": [{"id": self.model, "context_length": WINDOW, "pricing": pricing}]}

    def error(self, status, message, code):
        if status != 400:
            return {"error": {"code": status, "message": message}}
        metadata = {"raw": json.dumps(super().error(status, message, code))}
        return {"error": {"code": 400, "message": "Provider returned error", "metadata": metadata}}


_GEMINI_ERRORS = {
    "bad key": (400, "API key not valid. Please pass a valid API key.", "INVALID_ARGUMENT"),
    "no credit": (429, "Your prepayment credits are depleted.", "RESOURCE_EXHAUSTED"),
    "no quota": (
        429,
        "Quota exceeded for metric: requests, limit: 0, model: m",
        "RESOURCE_EXHAUSTED",
    ),
    "no access": (403, "The caller does not have permission", "PERMISSION_DENIED"),
    "rate limit": (429, "Quota exceeded for metric: requests, limit: 10", "RESOURCE_EXHAUSTED"),
    "overflow": (
        400,
        "The input token count (30000) exceeds the maximum number of tokens allowed (20000).",
        "INVALID_ARGUMENT",
    ),
    "parts": (
        400,
        "Function call is missing a thought_signature in functionCall parts.",
        "INVALID_ARGUMENT",
    ),
}


class GeminiCompatible(DeepSeek):
    """Its thinking is counted in the total alone, and its errors come in a list."""

    model, errors = "gemini-3-flash-preview", _GEMINI_ERRORS
    _extra: ClassVar = {"google": {"thought_signature": _SIGNATURE}}

    def listing(self, path):
        return {"data": [{"id": f"models/{self.model}", "max_context_length": WINDOW}]}

    def error(self, status, message, code):
        return [{"error": {"code": status, "message": message, "status": code}}]

    def lacks_parts(self, body):
        firsts = [m["tool_calls"][0] for m in body["messages"] if m.get("tool_calls")]
        return not all(call.get("extra_content") == self._extra for call in firsts)

    def reply(self, body, say, sent, said):
        made = completion(say, sent, said)
        for call in (made["choices"][0]["message"]["tool_calls"] or ())[:1]:
            call["extra_content"] = self._extra
        made["usage"]["total_tokens"] += THOUGHT_TOKENS
        made["usage"]["prompt_tokens_details"] = {"cached_tokens": CACHED_TOKENS}
        return made

    def refusal(self, body, sent):
        made = self.reply(body, Say(WORDS), sent, 0)
        made["choices"][0]["finish_reason"] = "content_filter"
        return made


class Anthropic:
    model, suffix, variables = "anthropic:claude-sonnet-4-5", "", ()
    key_variable, url_variable = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    errors: ClassVar = {
        "bad key": (401, "invalid x-api-key", "authentication_error"),
        "no credit": (
            400,
            "Your credit balance is too low to access the API.",
            "invalid_request_error",
        ),
        "no quota": (
            429,
            "You have reached your API usage limits.",
            "enforced_spend_limit_reached",
        ),
        "no access": (403, "Your API key may not use this resource.", "permission_error"),
        "changed prefix": (
            400,
            "Invalid `signature` in `thinking` block. It is bound to a different conversation.",
            "invalid_request_error",
        ),
        "rate limit": (429, "This request would exceed your rate limit", "rate_limit_error"),
        "overflow": (
            400,
            "prompt is too long: 30000 tokens > 20000 maximum",
            "invalid_request_error",
        ),
        "parts": (
            400,
            "An assistant message must start with a thinking block",
            "invalid_request_error",
        ),
    }
    _thought: ClassVar = {"type": "thinking", "thinking": "Hmm.", "signature": _SIGNATURE}

    def key(self, headers):
        return headers.get("x-api-key") or headers["authorization"].removeprefix("Bearer ")

    def listing(self, path):
        return {"type": "model", "id": path.rpartition("/")[2], "max_input_tokens": WINDOW}

    def error(self, status, message, code):
        error = {"type": code, "message": message}
        if code == "enforced_spend_limit_reached":
            error |= {"type": "rate_limit_error", "details": {"error_code": code}}
        return {"type": "error", "error": error}

    def ended(self, reply, ending):
        return reply | {"stop_reason": ending}

    def messages(self, body):
        found = [("system", body["system"])] if "system" in body else []
        for message in body["messages"]:
            content = message["content"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                if block.get("type") == "tool_result":
                    found.append(("tool", block["content"]))
                elif "text" in block:
                    found.append((message["role"], block["text"]))
        return found

    def cap(self, body):
        assert body["max_tokens"] > body.get("thinking", {}).get("budget_tokens", 0)
        return body["max_tokens"]

    def schema(self, body):
        return body.get("output_config", {}).get("format", {}).get("schema")

    def effort(self, body):
        return body["output_config"]["effort"]

    def lacks_parts(self, body):
        turns = [m["content"] for m in body["messages"] if m["role"] == "assistant"]
        return any("tool_use" in str(turn) and turn[0] != self._thought for turn in turns)

    def reply(self, body, say, sent, said):
        content = [self._thought, *([{"type": "text", "text": say.text}] if say.text else [])]
        content += [
            {
                "type": "tool_use",
                "id": f"toolu_{len(body['messages'])}_{n}",
                "name": name,
                "input": given,
            }
            for n, (name, given) in enumerate(say.calls)
        ]
        read, written = (CACHED_TOKENS, 20) if "cache_control" in body else (0, 0)
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": "tool_use" if say.calls else "end_turn",
            "usage": {
                "input_tokens": sent - read - written,
                "output_tokens": said + THOUGHT_TOKENS,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": written,
                    "ephemeral_1h_input_tokens": 0,
                },
            },
        }

    def refusal(self, body, sent):
        why = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": WORDS}}
        return self.reply(body, Say(), sent, 0) | why


class Google:
    model, suffix, variables = "google:gemini-3-flash-preview", "", ()
    key_variable, url_variable, errors = "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", _GEMINI_ERRORS

    def key(self, headers):
        return headers.get("x-goog-api-key")

    def listing(self, path):
        return {"name": path.removeprefix("/v1beta/"), "inputTokenLimit": WINDOW}

    def error(self, status, message, code):
        return {"error": {"code": status, "message": message, "status": code}}

    def messages(self, body):
        found = [
            ("system", part["text"]) for part in body.get("systemInstruction", {}).get("parts", ())
        ]
        for content in body["contents"]:
            for part in content["parts"]:
                if "functionResponse" in part:
                    found.append(("tool", part["functionResponse"]["response"]["output"]))
                elif "text" in part:
                    found.append((content["role"], part["text"]))
        return found

    def cap(self, body):
        return body["generationConfig"]["maxOutputTokens"]

    def schema(self, body):
        return body["generationConfig"].get("responseJsonSchema")

    def effort(self, body):
        (level,) = body["generationConfig"]["thinkingConfig"].values()
        return level.lower()

    def lacks_parts(self, body):
        turns = [[p for p in c["parts"] if "functionCall" in p] for c in body["contents"]]
        return any(calls[0].get("thoughtSignature") != _SIGNATURE for calls in turns if calls)

    def reply(self, body, say, sent, said):
        parts = [{"functionCall": {"name": name, "args": given}} for name, given in say.calls]
        parts = parts or [{"text": say.text}]
        parts[0]["thoughtSignature"] = _SIGNATURE
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "modelVersion": "gemini-3-flash-preview",
            "usageMetadata": {
                "promptTokenCount": sent,
                "cachedContentTokenCount": CACHED_TOKENS,
                "candidatesTokenCount": said,
                "thoughtsTokenCount": THOUGHT_TOKENS,
                "totalTokenCount": sent + said + THOUGHT_TOKENS,
            },
        }

    def ended(self, reply, ending):
        return reply | {"candidates": [{"finishReason": ending}]}

    def refusal(self, body, sent):
        candidate = {"finishReason": "PROHIBITED_CONTENT", "finishMessage": WORDS}
        return self.reply(body, Say(), sent, 0) | {"candidates": [candidate]}


class Ollama:
    """It has no key, no bill and no way to refuse."""

    model, suffix, variables = "ollama:qwen3:14b", "", ()
    key_variable, url_variable = None, "OLLAMA_HOST"
    errors: ClassVar = {
        "rate limit": (503, "server busy, please try again", None),
        "overflow": (400, "the input length exceeds the context length", None),
    }

    def key(self, headers):
        return headers.get("authorization", KEY)

    def listing(self, path):
        if path == "/api/ps":
            return {"models": [{"name": "qwen3:14b", "context_length": WINDOW}]}
        return {
            "model_info": {"qwen3.context_length": 40_960, "general.parameter_count": 14 * 10**9}
        }

    def error(self, status, message, code):
        return {"error": message}

    def messages(self, body):
        assert body["options"]["num_ctx"] >= 16_384 and not body["stream"]
        return list(map(message_of, body["messages"]))

    def cap(self, body):
        return body["options"]["num_predict"]

    def schema(self, body):
        return body.get("format")

    def effort(self, body):
        return body["think"]

    def lacks_parts(self, body):
        return False

    def reply(self, body, say, sent, said):
        calls = [{"function": {"name": name, "arguments": given}} for name, given in say.calls]
        message = {
            "role": "assistant",
            "content": say.text,
            "thinking": "Hmm.",
            "tool_calls": calls,
        }
        counts = {"prompt_eval_count": sent, "eval_count": said + THOUGHT_TOKENS}
        return {
            "model": body["model"],
            "message": message,
            "done": True,
            "done_reason": "stop",
            **counts,
        }


PROVIDERS = (
    OpenAI(),
    DeepSeek(),
    OpenRouter(),
    GeminiCompatible(),
    Anthropic(),
    Google(),
    Ollama(),
)
