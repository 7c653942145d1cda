"""This module declares every setting. config/taskmill.example.toml explains each."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from taskmill_config.durations import parse_duration


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be a URL such as http://localhost:8000/v1")
    return url.rstrip("/")


def _storage(address: str) -> str:
    if "://" not in address:
        return str(Path(address).expanduser().absolute())
    if not re.fullmatch(r"s3://[\w.-]+(/[\w./-]*)?", address):
        raise ValueError("should be a folder, or s3://BUCKET/PREFIX")
    return address.rstrip("/")


def _tool_name(name: str) -> str:
    if not re.fullmatch(r"[\w.]+:\w+", name):
        raise ValueError('should name each tool as "module:name"')
    return name


def _from_json(value: object) -> object:
    """Parse a value that is JSON text, as an environment variable gives it."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError('should be JSON, such as {"team": "mailto://..."}') from None


def _folders(value: object) -> object:
    if isinstance(value, str) and not value.startswith("["):
        return [folder.strip() for folder in re.split("[:,]", value) if folder.strip()]
    return _from_json(value)


Seconds = Annotated[
    float, BeforeValidator(parse_duration), Field(gt=0, le=10**9, allow_inf_nan=False)
]
Count = Annotated[int, Field(ge=1, le=10**12)]
Dollars = Annotated[float, Field(ge=0, le=10**6, allow_inf_nan=False)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
HttpUrl = Annotated[str, AfterValidator(_http_url)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
SearchProvider = Literal["google", "tavily", "searxng", "openai", "duckduckgo"]
_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,30}$")]
_ToolName = Annotated[str, AfterValidator(_tool_name)]
_Listed = BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)


class McpServer(BaseModel):
    """An MCP server is either a command that speaks over stdio, or the URL of a running server."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, SecretStr] = {}
    url: HttpUrl | None = None
    headers: dict[str, SecretStr] = {}
    read_only: bool = False  # its tools have no side effects

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("needs either a command or a url")
        return self


PageImages = Literal["auto", "always", "never"]


class Settings(BaseModel):
    """The settings are built once by `load_settings`, at the entry point, and then passed down."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("taskmill"))
    cache_dir: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("taskmill"))
    redis_url: SecretStr | None = None
    key_prefix: str = Field("taskmill", pattern=r"^[A-Za-z0-9_-]{1,40}$")
    storage: Annotated[str, AfterValidator(_storage)] | None = None
    retention: Seconds | None = None

    model: str | None = None
    row_model: str | None = None
    openai_api_key: SecretStr | None = None
    openai_base_url: HttpUrl | None = None
    openai_api: Literal["auto", "chat", "responses"] = "auto"
    anthropic_api_key: SecretStr | None = None
    anthropic_base_url: HttpUrl | None = None
    gemini_api_key: SecretStr | None = None
    google_gemini_base_url: HttpUrl | None = None
    ollama_host: HttpUrl = "http://127.0.0.1:11434"
    context_tokens: Annotated[int, Field(ge=2048)] | None = None
    reasoning_effort: Effort | None = None
    agent_protocol: Literal["auto", "tools", "json", "react"] = "auto"
    prompts: Literal["auto", "full", "compact"] = "auto"
    check_claims: Literal["auto", "model", "code"] = "auto"
    check_model: str | None = None
    page_images: PageImages = "auto"
    input_price: Dollars | None = None
    output_price: Dollars | None = None
    cached_input_price: Dollars | None = None
    call_timeout: Seconds = 300
    outage_wait: Seconds = 120
    requests_per_minute: Count | None = None
    tokens_per_minute: Count | None = None
    model_idle: Seconds = 600
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"

    search_providers: Annotated[tuple[SearchProvider, ...], _Listed] | None = None
    google_api_key: SecretStr | None = None
    google_cse_id: str | None = None
    google_url: HttpUrl = "https://customsearch.googleapis.com"
    tavily_api_key: SecretStr | None = None
    tavily_url: HttpUrl = "https://api.tavily.com"
    searxng_url: HttpUrl | None = None
    web_cache: Seconds = 900
    search_interval: Seconds = 1
    allow_private_urls: bool = False
    contact: str | None = None

    tools: Annotated[tuple[_ToolName, ...], _Listed] = ()
    mcp_servers: dict[_Name, McpServer] = {}
    python_repl: bool = False
    tool_timeout: Seconds = 120

    max_iterations: Count = 25
    max_tokens: Count = 500_000
    max_cost: Annotated[Dollars, Field(gt=0)] | None = None
    max_time: Seconds = 1800
    max_parallel: Annotated[int, Field(ge=1, le=64)] | None = None

    max_tokens_per_day: Count | None = None
    max_cost_per_day: Annotated[Dollars, Field(gt=0)] | None = None

    notify: Annotated[dict[_Name, SecretStr], BeforeValidator(_from_json)] = {}
    watched_folders: Annotated[tuple[Folder, ...], BeforeValidator(_folders)] = ()

    dashboard_token: SecretStr | None = None
    dashboard_models: Annotated[tuple[str, ...], _Listed] = ()

    concurrency: Annotated[int, Field(ge=1, le=512)] = 8
    lease: Annotated[Seconds, Field(ge=1)] = 6
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("redis_url")
    @classmethod
    def _redis_scheme(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"(rediss?(\+sentinel)?|unix)://", url.get_secret_value()):
            schemes = "redis://, rediss:// (TLS), redis+sentinel:// or unix://"
            raise ValueError(f"should start with {schemes}")
        return url

    @field_validator(
        "openai_api_key", "anthropic_api_key", "gemini_api_key", "google_api_key", "tavily_api_key"
    )
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not re.fullmatch(r"[!-~]+", key.get_secret_value()):
            raise ValueError("holds a space or a character that no key has; copy it again")
        return key

    @field_validator("contact")
    @classmethod
    def _fits_a_user_agent(cls, contact: str | None) -> str | None:
        if contact and not re.fullmatch(r"[ -'*-~]{1,200}", contact):
            raise ValueError("should be an email address or a URL, in ASCII and without ( or )")
        return contact

    @field_validator("dashboard_token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not re.fullmatch(r"[!-~]{12,}", token.get_secret_value()):
            raise ValueError("should have 12 or more letters, digits or signs, and no space")
        return token

    @field_validator("ollama_host", mode="before")
    @classmethod
    def _as_ollama_reads_it(cls, host: object) -> object:
        if isinstance(host, str) and "://" not in host:
            return f"http://{host}" if re.search(r":\d+$", host) else f"http://{host}:11434"
        return host

    @model_validator(mode="after")
    def _both_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("input_price and output_price go together; set both")
        return self

    @model_validator(mode="after")
    def _both_google_settings(self) -> Self:
        if self.google_cse_id and not self.google_api_key:
            raise ValueError("GOOGLE_CSE_ID needs GOOGLE_API_KEY; set both")
        return self

    @property
    def tool_sources(self) -> list[str]:
        """Return where the user's own tools come from, in the form that an objective records."""
        servers = [f"mcp/{name}" for name in self.mcp_servers]
        repl = ["python_repl"] if self.python_repl else []
        return [*self.tools, *servers, *repl]

    def redact(self, text: str, *, shortest: int = 6) -> str:
        """Hide keys and passwords. Short ones may be plain words, and hiding those garbles text."""
        for secret in self._secrets():
            text = text.replace(secret, "[hidden]") if len(secret) >= shortest else text
        return text

    def _secrets(self) -> list[str]:
        values = [v.get_secret_value() if isinstance(v, SecretStr) else v for _, v in self]
        urls = [v for v in values if isinstance(v, str) and "://" in v]
        passwords = [m[1] for url in urls if (m := re.search(r"://[^:/@]*:(.+)@", url))]
        passwords += [found for url in urls for found in re.findall(r"password=([^&]+)", url)]
        keys = [v.get_secret_value() for name, v in self if name.endswith(("_key", "_token")) and v]
        for server in self.mcp_servers.values():
            given = {**server.env, **server.headers}.items()
            named = [v for name, v in given if re.search("key|token|secret|pass|auth", name, re.I)]
            keys += [value.get_secret_value().removeprefix("Bearer ") for value in named]
        keys += [url.get_secret_value() for url in self.notify.values()]
        found = {*keys, *passwords, *map(unquote, passwords)}
        return sorted(found, key=len, reverse=True)
