"""Logs, which never hold memory or keys: events are fixed words, and fields are ids, counts and routes."""

import logging
import sys
import traceback

import msgspec
import structlog

log = structlog.get_logger()


def configure(level: int = logging.INFO) -> None:
    """JSON lines on standard error, or plain ones for a person at a terminal."""
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _replace_exception,
    ]
    render = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else _as_json
    structlog.configure(
        processors=[*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler(sys.stderr)
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=shared))
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)


def _as_json(_logger: object, _method: str, event: structlog.typing.EventDict) -> str:
    return msgspec.json.encode(event, enc_hook=repr).decode()


def _replace_exception(_logger: object, _method: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
    """An exception's text may quote a value, so only its type and where it came from are kept."""
    if info := event.pop("exc_info", None):
        failure = info[1] if isinstance(info, tuple) else sys.exception()
        if failure:
            frames = traceback.extract_tb(failure.__traceback__)
            event["exception"] = type(failure).__name__
            event["trace"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames[-12:]]
    return event
