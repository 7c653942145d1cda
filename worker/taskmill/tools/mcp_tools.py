"""This module turns an MCP server's tools into tools for the agent."""

import json
import logging
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator, validators  # type: ignore[import-untyped]
from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from mcp import types
from pydantic import BaseModel, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError
from referencing import Registry

from taskmill.tools.custom import CustomTool, described
from taskmill.tools.mcp_sessions import Session
from taskmill_planner.text.strings import one_line

log = logging.getLogger("taskmill.mcp")

_MOST_PROBLEMS = 5


class _McpTool(CustomTool):
    checker: type[BaseModel]

    @property
    def tool_call_schema(self) -> type[BaseModel]:
        """Return the model that the agent checks arguments against, before asking for approval."""
        return self.checker


class Schema:
    def __init__(self, schema: dict[str, Any]) -> None:
        self.json = {"type": "object", **schema, "properties": schema.get("properties") or {}}
        kind = validators.validator_for(self.json, default=Draft202012Validator)
        kind.check_schema(self.json)
        self._validator = kind(self.json, registry=Registry())  # so that no $ref is downloaded

    def fitted(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments with text values parsed as JSON where the schema requires it.

        Text protocols give every value as text, so "3" becomes 3 where only that would fit.
        """
        fitted = dict(arguments)
        for error in self._validator.iter_errors(arguments):
            if len(error.path) == 1 and isinstance(error.instance, str):
                with suppress(ValueError):
                    fitted[error.path[0]] = json.loads(error.instance)
        return fitted if self._validator.is_valid(fitted) else arguments

    def check(self, arguments: dict[str, Any]) -> None:
        problems = [
            InitErrorDetails(
                type=PydanticCustomError("schema", "{said}", {"said": error.message[:300]}),
                loc=tuple(error.path) or ("arguments",),
                input=None,
            )
            for error in self._validator.iter_errors(self.fitted(arguments))
        ]
        if problems:
            raise ValidationError.from_exception_data("Arguments", problems[:_MOST_PROBLEMS])

    def as_model(self) -> type[BaseModel]:
        schema = self

        class Arguments(BaseModel):
            @model_validator(mode="before")
            @classmethod
            def _fits(cls, arguments: Any) -> Any:
                schema.check(arguments)
                return arguments

            @classmethod
            def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
                return dict(schema.json)

        return Arguments


def mcp_tools(session: Session, timeout_s: float) -> list[BaseTool]:
    """Return the server's tools, leaving out any with a broken schema so that the rest work."""
    tools = []
    for listed in session.tools():
        try:
            tools.append(_as_tool(session, listed, timeout_s))
        except Exception as error:
            why = one_line(str(error))[:200]
            log.warning("Left out %s of %s: its schema is bad: %s", listed.name, session.name, why)
    return tools


def _as_tool(session: Session, listed: types.Tool, timeout_s: float) -> BaseTool:
    schema = Schema(listed.input_schema)

    def call(arguments: dict[str, Any]) -> object:
        return _output(session.call(listed.name, schema.fitted(arguments), timeout_s))

    tool = _McpTool(
        **described(f"{session.name}_{listed.name}", listed.description),
        args_schema=schema.json,
        checker=schema.as_model(),
        call=call,
        # Only the user's setting counts here, and the server's own hints don't.
        metadata={"side_effects": not session.server.read_only},
    )
    convert_to_openai_tool(tool)
    return tool


def _output(result: types.CallToolResult) -> object:
    text = "\n".join(map(_text_of, result.content))
    if result.is_error:
        raise ToolException(text or "The server gave no reason.")
    structured = result.structured_content
    if not structured or _repeats(structured, text):
        return text
    return f"{text}\n{json.dumps(structured, ensure_ascii=False)}" if text.strip() else structured


def _repeats(structured: Any, text: str) -> bool:
    """Return whether the text already holds every value of the structured result.

    Most servers give the same result in both forms, but some give only a remark as text.
    """
    if isinstance(structured, dict):
        return all(_repeats(value, text) for value in structured.values())
    if isinstance(structured, list):
        return all(_repeats(value, text) for value in structured)
    forms = (str(structured), json.dumps(structured), json.dumps(structured, ensure_ascii=False))
    return any(form in text for form in forms)


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"({block.type} left out: only text is read)"
