"""Reads the action or the remark out of a response, in time linear in its length."""

from collections.abc import Sequence


def tagged(text: str, tag: str) -> str:
    """The content of the last whole tag after the thinking, or nothing."""
    spoken = text.rpartition("</think>")[2].partition("<think>")[0]
    _, opened, content = spoken.rpartition(f"</{tag}>")[0].rpartition(f"<{tag}>")
    return content.partition(f"</{tag}>")[0].strip() if opened else ""


def as_listed(action: str, legal: Sequence[str] | None) -> str:
    """The legal action that differs at most in case and spacing, or else the action as it is."""
    if not legal or action in legal:
        return action
    words = action.casefold().split()
    return next((listed for listed in legal if listed.casefold().split() == words), action)
