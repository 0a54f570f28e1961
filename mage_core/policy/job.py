"""A request's place in the local engine."""

import asyncio
from collections.abc import Sequence

import attrs

from mage_core.generation import Response
from mage_core.policy.draft import Draft


class Guesser:
    """Guesses a growing text's next tokens from its repeats, so that one pass samples several."""

    def __init__(self) -> None:
        self._after: dict[tuple[int, int], int] = {}
        self._read = 2

    def guess(self, tokens: Sequence[int]) -> Sequence[int]:
        """What last followed the final two tokens: one token, or three if the final four match."""
        for n in range(self._read, len(tokens)):
            self._after[tokens[n - 2], tokens[n - 1]] = n
        self._read = max(self._read, len(tokens))
        place = self._after.get((tokens[-2], tokens[-1])) if len(tokens) > 2 else None
        if place is None:
            return ()
        sure = tokens[max(0, place - 4) : place] == tokens[-4:]
        return tokens[place : place + (3 if sure else 1)]


@attrs.define(eq=False)
class Job:
    draft: Draft
    answer: "asyncio.Future[Response]"
    path: list[int] = attrs.Factory(list)
    guesser: Guesser = attrs.Factory(Guesser)
    guess: Sequence[int] = ()
    """Tokens that this pass computes beyond the draft's."""
    _dice: list[float] = attrs.Factory(list)

    @property
    def ends(self) -> list[int]:
        """The slots whose output is sampled from."""
        return self.path[-len(self.guess) - 1 :]

    def dice(self) -> list[float]:
        """For the next token, and for the one after each guessed token."""
        while len(self._dice) <= len(self.guess):
            self._dice.append(self.draft.rng.random())
        return self._dice[: len(self.guess) + 1]

    def take(self, sampled: Sequence[tuple[int, float]]) -> None:
        """Goes on for as long as the guess was what it sampled, so a guess changes no answer."""
        draft, mask = self.draft, self.draft.mask
        for (column, logprob), guessed in zip(sampled, [*self.guess, None], strict=True):
            known = len(draft.tokens)
            draft.take(mask[column] if mask else column, logprob)
            del self._dice[0]
            if draft.response or column != guessed:
                break
        del self.path[known:]
