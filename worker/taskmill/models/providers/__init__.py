"""This package has one module for each model provider.

Each imports its client library only when it is used.
"""

from taskmill.models.providers import anthropic, google, ollama, openai
from taskmill.models.providers.common import Provider

NAMED = (anthropic.PROVIDER, google.PROVIDER, ollama.PROVIDER)
DEFAULT = openai.PROVIDER


def provider_of(name: str) -> Provider:
    return next((provider for provider in NAMED if name.startswith(provider.prefix)), DEFAULT)


def provider_behind(llm: object) -> Provider | None:
    """Return the provider of a LangChain model that was given in Python, or None if unknown."""
    classes = {kind.__name__ for kind in type(llm).__mro__}
    return next((p for p in (*NAMED, DEFAULT) if p.langchain_class in classes), None)
