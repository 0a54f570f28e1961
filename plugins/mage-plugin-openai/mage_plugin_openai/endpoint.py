"""The calls to an endpoint."""

import asyncio
import os
import re
from typing import Any

import openai

from mage_core import ModelOptions, Request, Response, TrainingError, UserError
from mage_plugin_openai.options import OpenAi
from mage_plugin_openai.wording import answer_in, body_of, continues

TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long", re.I)
BYTES_A_TOKEN = 3


class Endpoint:
    def __init__(self, options: OpenAi, model: ModelOptions) -> None:
        self._options = options
        self._thinking = model.thinking
        self._key = os.environ.get(options.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError(f"${options.key_variable} holds characters that no key has")
        if not (self._key or options.base_url or os.environ.get("OPENAI_BASE_URL")):
            raise UserError(f"set ${options.key_variable}, or engine.base_url for your own server")
        # A server of one's own needs no key, but the client insists on one.
        self._settings: dict[str, Any] = {
            "api_key": self._key or "none",
            "base_url": options.base_url,
            "timeout": options.timeout,
            "max_retries": options.retries,
        }
        self._connection: _Connection | None = None
        with openai.OpenAI(**self._settings) as client:
            self._address = f"{client.base_url.host}:{client.base_url.port or ''}".rstrip(":")
            listed = self._listed(client) if options.server == "auto" or not options.model else []
        self._model = options.model or (listed[0]["id"] if len(listed) == 1 else model.path)
        owners = {str(each.get("owned_by")) for each in listed} & {"vllm", "llamacpp"}
        self._server = next(iter(owners), "chat") if options.server == "auto" else options.server

    async def generate(self, request: Request) -> Response:
        if self._connection is None or self._connection.closed:
            self._connection = _Connection(self._settings, self._options.concurrency)
        plain = continues(request, self._server)
        body = body_of(request, self._server, self._thinking) | {"model": self._model}
        if self._address == "api.openai.com":  # Its newer models refuse the older name.
            body["max_completion_tokens"] = body.pop("max_tokens")
        body = {key: x for key, x in (body | self._options.extra).items() if x is not None}
        try:
            reply = await self._connection.post(
                "completions" if plain else "chat/completions", body
            )
            choice, usage = reply["choices"][0], reply.get("usage") or {}
            text = self._redacted((choice["text"] if plain else choice["message"]["content"]) or "")
            lengths = (int(usage.get("prompt_tokens", 0)), int(usage.get("completion_tokens", 0)))
        except openai.APIError as error:
            if isinstance(error, openai.BadRequestError) and TOO_LONG.search(str(error)):
                return Response(overflow=True)
            raise self._explained(error) from None
        except (LookupError, TypeError, ValueError, AttributeError):
            raise TrainingError(f"{self._address} answered with no completion") from None
        if lengths[0] > request.max_prompt_tokens:
            return Response(overflow=True, usage=lengths)
        truncated = choice.get("finish_reason") == "length"
        return Response(answer_in(text, request), truncated=truncated, usage=lengths)

    def count_tokens(self, text: str) -> int:
        return -(-len(text.encode(errors="replace")) // BYTES_A_TOKEN)

    def release(self) -> None:
        pass

    def sync(self) -> None:
        pass

    def _listed(self, client: openai.OpenAI) -> list[dict[str, Any]]:
        try:
            reply: Any = client.with_options(max_retries=0).get("models", cast_to=object)
            return [each for each in reply["data"] if "id" in each]
        except openai.APIConnectionError as error:
            raise UserError(str(self._explained(error))) from None
        except (openai.APIError, LookupError, TypeError, ValueError):
            return []  # Not every endpoint lists its models.

    def _explained(self, error: openai.APIError) -> Exception:
        """Without the original, whose text may repeat the key."""
        status = getattr(error, "status_code", 500)
        cause = " ".join(self._redacted(error.message).split())[:500]
        advice = f" Check ${self._options.key_variable}." if status in (401, 403) else ""
        kind = UserError if status < 500 and status not in (408, 409, 429) else TrainingError
        return kind(f"the endpoint at {self._address} failed: {cause}{advice}")

    def _redacted(self, text: str) -> str:
        # A key of a few letters is a placeholder, and may well be a word of an answer.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


class _Connection:
    """A client's sockets belong to one event loop, and close when that does."""

    def __init__(self, settings: dict[str, Any], concurrency: int) -> None:
        self._client = openai.AsyncOpenAI(**settings)
        self._slots = asyncio.Semaphore(concurrency)
        self._keeper = asyncio.create_task(self._keep())

    @property
    def closed(self) -> bool:
        return self._keeper.done()

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        async with self._slots:
            return await self._client.post(path, body=body, cast_to=object)

    async def _keep(self) -> None:
        async with self._client:
            await asyncio.Event().wait()
