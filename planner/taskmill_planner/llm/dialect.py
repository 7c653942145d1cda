"""What the adapter must know of a provider. The default suits any LangChain chat model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Options = dict[str, Any]  # a call's parameters, under their Chat Completions names
Prepared = tuple[Any, Options]  # the model to invoke, and the keywords for that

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
    parameters: tuple[str, ...] = ()  # those that it may be sent, beside tools, stop and the cap
    prepare: Callable[[Any, Options, float], Prepared] = with_cap_as_a_field
    cache_writes: tuple[str, ...] = ("cache_creation",)  # where its usage counts them
    # Patterns for the errors whose status doesn't say what they mean:
    no_credit: str = ""
    bad_key: str = ""
    key_mend: str = "Give it a valid key."
    model_mend: str = "Check the model's name."
