"""Where models are served. Only the operator defines these: never a graph's input or context."""

import os
import re
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from ...debate.errors import InputError
from ...debate.settings import Checked
from ...debate.usage import Price

ReplyMode = Literal["json_schema", "json_object", "prompted"]
Api = Literal["chat", "responses", "anthropic"]
CacheMarks = Literal["openai", "anthropic", "key", "none"]

_SHORTEST_TIMEOUT = 180
_SLOWEST_TOKENS_A_SECOND = 20
_OWN_FIELDS = {"model", "messages", "input", "stream", "n", "max_tokens", "max_completion_tokens", "max_output_tokens"}
"""Request fields on which the debate and its caps depend."""


class Provider(Checked, frozen=True):
    base_url: str | None = None
    """Its address, usually ending in /v1."""
    api: Api | None = None
    """By default OpenAI's chat completions, or its Responses API for the models that have no other."""
    key_variable: str | None = None
    """The name of the environment variable that holds its key."""
    context_window: int | None = Field(default=None, ge=1)
    prices: dict[str, Price] = {}
    """By model name, or "*" for all of its models."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    concurrency: int = Field(default=256, ge=1)
    """Calls at a time. Others queue, and their timeouts have not started."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds for one call. By default, long enough for a slow model to reach the reply's limit."""
    reply_mode: ReplyMode = "json_schema"
    """How to ask for JSON. In the last two ways the schema is put in the prompt."""
    narrow_schemas: bool = False
    """Narrow the schema each turn to the legal replies. For servers that decode by it, with `prefixItems`."""
    token_limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    price_list: str | None = None
    """Its id in genai-prices, or "none". By default, prices are looked up by the model's name alone."""
    sees: bool | None = None
    """Whether its models take pictures. By default, from each model's profile."""
    thinks: bool | None = None
    """Whether its models think before they answer. By default, from each model's profile."""
    cache_marks: CacheMarks | None = None
    """How to mark the start of a prompt for its cache. By default, from each model's profile."""
    cache_lifetime: Literal["1h", "12h"] | None = None
    """Longer than the provider's default, and dearer to write: "1h" for Claude, or "12h" for OpenAI."""
    extra_body: dict[str, Any] = {}
    """More fields for every request."""

    @field_validator("base_url")
    @classmethod
    def _is_address(cls, url: str | None) -> str | None:
        if url is not None:
            try:
                parts = urlsplit(url)
                usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            except ValueError:
                usable = False
            if not usable:
                raise ValueError("give an address such as http://localhost:11434/v1")
            if "?" in url:
                raise ValueError("give the address without `?` and what follows. Azure's ends in /openai/v1")
        return url and url.rstrip("/")

    @field_validator("key_variable")
    @classmethod
    def _is_name(cls, name: str | None) -> str | None:
        # Errors show this name, so a key pasted here by mistake must get no further.
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", name):
            raise ValueError("give the name of an environment variable, such as RELAY_API_KEY, not the key itself")
        return name

    @field_validator("extra_body")
    @classmethod
    def _leaves_ours_alone(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(_OWN_FIELDS & fields.keys()):
            raise ValueError(f"remove {taken[0]!r}, which Counterpoint sets itself")
        return fields

    def timeout_for(self, reply_limit: int) -> float:
        return self.timeout or max(_SHORTEST_TIMEOUT, reply_limit // _SLOWEST_TOKENS_A_SECOND)

    @property
    def proxy(self) -> str | None:
        """OPENAI_PROXY, which goes with OpenAI's key. HTTPS_PROXY serves every provider."""
        url = os.environ.get("OPENAI_PROXY", "").strip()
        return _named_by("OPENAI_PROXY", url).base_url if url and self.key_variable == "OPENAI_API_KEY" else None

    @property
    def address(self) -> str:
        """Safe to show: without a user, a password or a query."""
        parts = urlsplit(self.base_url or "")
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_hosted(self) -> bool:
        """A known service, as opposed to a relay or a server of one's own."""
        is_azure = (urlsplit(self.address).hostname or "").endswith(".azure.com")
        return is_azure or any(self.address == known.address and known.key_variable for known in BUILT_IN.values())

    def over(self, lower: Self) -> Self:
        return lower.model_copy(update={name: getattr(self, name) for name in self.model_fields_set})


def _hosted(base_url: str | None, key_variable: str, price_list: str, **more: object) -> Provider:
    return Provider.model_validate(
        {"base_url": base_url, "key_variable": key_variable, "price_list": price_list} | more
    )


def _own(base_url: str, concurrency: int, narrow: bool = False) -> Provider:
    return Provider(base_url=base_url, concurrency=concurrency, narrow_schemas=narrow, timeout=900, price_list="none")


BUILT_IN: dict[str, Provider] = {
    "openai": _hosted(
        "https://api.openai.com/v1", "OPENAI_API_KEY", "openai", token_limit_field="max_completion_tokens"
    ),
    "azure": _hosted(None, "AZURE_OPENAI_API_KEY", "azure", token_limit_field="max_completion_tokens"),
    # Anthropic's copy of OpenAI's API has no prompt cache, so its own is used.
    "anthropic": _hosted("https://api.anthropic.com", "ANTHROPIC_API_KEY", "anthropic", api="anthropic"),
    "deepseek": _hosted("https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek", reply_mode="json_object"),
    "gemini": _hosted("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "google"),
    "groq": _hosted(
        "https://api.groq.com/openai/v1", "GROQ_API_KEY", "groq", token_limit_field="max_completion_tokens"
    ),
    "mistral": _hosted("https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral", cache_marks="key"),
    "openrouter": _hosted("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter"),
    "ollama": _own("http://localhost:11434/v1", concurrency=1, narrow=True),
    "lmstudio": _own("http://localhost:1234/v1", concurrency=1),
    "vllm": _own("http://localhost:8000/v1", concurrency=256),
}


def from_environment(openai: Provider) -> Provider | None:
    """The server that OPENAI_BASE_URL names, which serves any model given without a provider."""
    for variable in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
        if url := os.environ.get(variable, "").strip():
            named = _named_by(variable, url)
            if named.address == openai.address:
                return None
            # Port 8000 is too common to be taken for vLLM's.
            address = named.address.replace("//127.0.0.1:", "//localhost:")
            known = (
                one for name, one in BUILT_IN.items() if one.address == address and name not in ("vllm", "anthropic")
            )
            return named.over(next(known, named)).model_copy(update={"key_variable": "OPENAI_API_KEY"})
    return None


def at_azure_endpoint(azure: Provider) -> Provider:
    """Azure's provider with the address of the user's own resource, from AZURE_OPENAI_ENDPOINT."""
    variable = "AZURE_OPENAI_ENDPOINT"
    if not (url := os.environ.get(variable, "").strip()):
        raise InputError(f"Set {variable} to your resource's address, such as https://NAME.openai.azure.com.")
    # The portal also shows a deployment's whole address, with a path and a query that the v1 API does not use.
    resource = re.sub(r"/(openai\b.*)?$", "", url)
    return _named_by(variable, f"{resource}/openai/v1").over(azure)


def _named_by(variable: str, url: str) -> Provider:
    try:
        return Provider(base_url=url)
    except InputError as error:
        raise InputError(f"{variable} is not an address: {str(error).removeprefix('base_url: ')}") from None
