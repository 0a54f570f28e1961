"""What an engine is asked, and what it answers."""

import attrs


@attrs.frozen
class Sampling:
    temperature: float = 1.0
    """0 takes the likeliest token."""
    top_p: float = 1.0
    top_k: int = 0
    """0 keeps every token."""


@attrs.frozen(kw_only=True)
class Request:
    """One turn's call on the model.

    With a `tag`, the prompt is a chat message, and the model writes freely and should end on that
    tag. Without one, the prompt is plain text that the model continues to the end of the line,
    with one of the `choices` if there are any.
    """

    prompt: str
    seed: int
    tag: str | None = None
    choices: tuple[str, ...] | None = None
    stop: str = "\n"
    """Ends a line that is written freely, if it comes before the line's end."""
    sampling: Sampling = Sampling()
    max_prompt_tokens: int = 4096
    max_response_tokens: int = 256

    @property
    def constrained(self) -> bool:
        return self.tag is None and bool(self.choices)


@attrs.frozen
class Response:
    """The model's answer, with the very tokens that it was given and sampled."""

    text: str = ""
    prompt_ids: tuple[int, ...] = ()
    response_ids: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    """Of each response token, after the temperature and its mask. 0 for a forced token."""
    masks: tuple[tuple[int, ...], ...] | None = None
    """The tokens allowed in each place, if the answer was one of a list."""
    truncated: bool = False
    overflow: bool = False
    """The prompt was too long, so nothing was sampled."""
    usage: tuple[int, int] | None = None
    """The numbers of prompt and response tokens, from an engine that has no ids."""

    @property
    def lengths(self) -> tuple[int, int]:
        return self.usage or (len(self.prompt_ids), len(self.response_ids))

    @property
    def unforced(self) -> list[int]:
        """The places in the response where the model had a choice."""
        if self.masks is None:
            return list(range(len(self.response_ids)))
        return [place for place, mask in enumerate(self.masks) if len(mask) > 1]
