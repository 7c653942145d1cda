"""This module defines what the adapter must know about a provider.

The defaults suit any LangChain chat model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Options = dict[str, Any]  # a call's parameters, under their Chat Completions names
Prepared = tuple[Any, Options]  # the model to invoke, and the keyword arguments for the call

_CAP_FIELDS = ("max_tokens", "max_output_tokens", "max_new_tokens", "num_predict")


def take_cap(options: Options) -> int | None:
    cap: int | None = options.pop("max_tokens", None) or options.pop("max_completion_tokens", None)
    return cap


def with_cap_as_a_field(llm: Any, options: Options, timeout_s: float) -> Prepared:
    cap = take_cap(options)
    fields = [name for name in _CAP_FIELDS if name in type(llm).model_fields and cap]
    return llm.model_copy(update=dict.fromkeys(fields, cap)), options


@dataclass(frozen=True)
class Dialect:
    # The parameters that the provider may be sent, besides tools, stop and the output cap.
    parameters: tuple[str, ...] = ()
    prepare: Callable[[Any, Options, float], Prepared] = with_cap_as_a_field
    # Returns a tool's schema in a form that the provider takes, or raises if there is none.
    fit_tool: Callable[[dict[str, Any]], dict[str, Any]] = dict
    cache_writes: tuple[str, ...] = ("cache_creation",)  # the usage fields that count cache writes
    # Patterns for the errors whose status doesn't say what they mean:
    no_credit: str = ""
    no_quota: str = ""  # a 429 that no short wait will end
    bad_key: str = ""
    key_mend: str = "Give it a valid key."
    model_mend: str = "Check the model's name."
