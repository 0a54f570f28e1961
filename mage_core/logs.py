"""The package's logger. It writes through `logging`, so a host program decides where lines go."""

import functools
import logging
from typing import Any


class _Log:
    """Imports structlog with the first line, since that takes a fifth of a quick command's time."""

    def __getattr__(self, level: str) -> Any:
        return getattr(_logger(), level)


@functools.cache
def _logger() -> Any:
    import structlog

    renderer = structlog.dev.ConsoleRenderer(colors=False, sort_keys=False, pad_event_to=0)
    return structlog.wrap_logger(logging.getLogger("mage"), processors=[renderer])


log = _Log()
