"""The engine's options, which can be read without importing the client."""

from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

import attrs
from attrs.validators import ge, gt

from mage_core import Generator, Model


def _address(engine: object, option: object, url: str | None) -> None:
    parts = urlsplit(url or "https://host")
    if parts.username or parts.password or parts.query:
        raise ValueError("'base_url' is saved with the results, so it may hold no key or query")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("'base_url' must look like http://localhost:8000/v1")


def _variable(engine: object, option: object, name: str) -> None:
    # The value isn't shown, since it may be the key itself.
    if not (name.isidentifier() and name.isupper()):
        raise ValueError("'key_variable' must be the name of a variable, such as OPENAI_API_KEY")


@attrs.frozen
class OpenAi:
    """Asks an OpenAI-compatible endpoint. It can't be trained."""

    trains: ClassVar[bool] = False
    exact: ClassVar[bool] = False
    needs_trust: ClassVar[bool] = True
    tuning: ClassVar[tuple[str, ...]] = ("concurrency", "timeout", "retries", "key_variable")

    model: str | None = None
    """Its name at the endpoint. By default the only one that is listed, or else `model.path`."""
    base_url: str | None = attrs.field(default=None, validator=_address)
    """By default `$OPENAI_BASE_URL`, or else OpenAI's own."""
    key_variable: str = attrs.field(default="OPENAI_API_KEY", validator=_variable)
    """The environment variable that holds the key."""
    server: Literal["auto", "vllm", "llamacpp", "chat"] = "auto"
    """vLLM and llama.cpp continue plain prompts, and can be held to the legal actions."""
    concurrency: int = attrs.field(default=16, validator=ge(1))
    """Requests in flight at once."""
    timeout: float = attrs.field(default=300.0, validator=gt(0))
    """Seconds to wait for an answer."""
    retries: int = attrs.field(default=6, validator=ge(0))
    """After a timeout, a lost connection, or the statuses 408, 409, 429 and 5xx."""
    extra: dict[str, Any] = attrs.field(factory=dict, hash=False)
    """Further fields of each request. Null takes one out, such as `temperature`."""

    def start(self, model: Model) -> Generator:
        from mage_plugin_openai.endpoint import Endpoint

        return Endpoint(self, model.options)
