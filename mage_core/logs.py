"""The package's logger. It writes through `logging`, so a host program decides where lines go."""

import logging

import structlog

log = structlog.wrap_logger(
    logging.getLogger("mage"),
    processors=[structlog.dev.ConsoleRenderer(colors=False, sort_keys=False, pad_event_to=0)],
)
