"""Between a request's text and the model's tokens."""

import functools
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

from mage_core.errors import UserError
from mage_core.generation import Request

Branches: TypeAlias = dict[int, "Branches | str"]
"""The tokens that may come next. Each leads to further branches, or completes a choice."""


class Codec:
    def __init__(
        self, tokenizer: Any, config: Any, ends: int | list[int] | None, thinking: bool
    ) -> None:
        self.tokenizer = tokenizer
        self.context: int = getattr(config, "max_position_embeddings", None) or 2**31
        named = (tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends]))
        self.end_tokens = {token for token in named if token is not None}
        special = [str(token) for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        self._thinking = thinking
        self._opens_thinking = self._chat("?").rstrip().endswith("<think>")
        self._encode = functools.lru_cache(4096)(self._encode_anew)
        self._branches = functools.lru_cache(4096)(self._branches_anew)
        self._token_text = functools.cache(tokenizer.decode)
        # A plain prompt starts as the tokenizer starts any text, but must not be closed.
        first = tokenizer.encode("a")[:1]
        self._start = tuple(first) if first == [tokenizer.bos_token_id] else ()

    def count(self, text: str) -> int:
        return len(self._encode(self._defused(text)))

    def prompt(self, request: Request) -> tuple[int, ...]:
        text = self._defused(request.prompt)
        if request.tag and self.tokenizer.chat_template:
            return self._encode(self._chat(text))
        # Tokens carry their space in front, so a final one is left to the answer.
        return self._start + self._encode(text + "\n" if request.tag else text.removesuffix(" "))

    def branches(self, request: Request) -> tuple[Branches, int]:
        """With the number of tokens in the longest choice."""
        return self._branches(tuple(request.choices or ()), " " * request.prompt.endswith(" "))

    def ends(self, request: Request, token: int) -> bool:
        """Whether a freely written answer stops at this token."""
        stops = () if request.tag else ("\n", request.stop)
        return token in self.end_tokens or any(stop in self._token_text(token) for stop in stops)

    def text(self, request: Request, tokens: Sequence[int]) -> str:
        text: str = self.tokenizer.decode(
            [token for token in tokens if token not in self.end_tokens]
        )
        if request.tag is None:
            return text.partition("\n")[0].partition(request.stop)[0].strip()
        return "<think>" * self._opens_thinking + text

    def _chat(self, text: str) -> str:
        if not self.tokenizer.chat_template:
            return text
        chat: str = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": text}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=self._thinking,
        )
        return chat

    def _defused(self, text: str) -> str:
        """Breaks up anything that would be read as a special token."""
        text = text.encode(errors="replace").decode()  # No tokenizer takes a lone surrogate.
        return self._special.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

    def _encode_anew(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _continuation(self, text: str) -> tuple[int, ...]:
        """Encodes text as the middle of a line, where no tokenizer adds a space of its own."""
        before, both = self._encode("0"), self._encode("0" + text)
        return both[len(before) :] if both[: len(before)] == before else self._encode(text)

    def _branches_anew(self, choices: tuple[str, ...], space: str) -> tuple[Branches, int]:
        root: Branches = {}
        longest = 0
        for choice in choices:
            if not choice or "\n" in choice:
                raise UserError(f"a legal action or remark must be one line, unlike {choice!r}")
            # The line's end tells `cabinet 1` from `cabinet 10`.
            line = self._continuation(space + self._defused(choice)) + self._continuation("\n")
            *tokens, last = line
            node: Any = root
            for token in tokens:
                node = node.setdefault(token, {})
            node[last], longest = choice, max(longest, len(line))
        return root, longest
