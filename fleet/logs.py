"""Log lines that hold no tokens and none of our users' text."""

import logging
import traceback
from typing import Any

from fleet.errors import first_line_of
from fleet.terminal import secrets


class OnlyFaults(logging.Filter):
    """Django logs every 503, and a health check that says "not yet" is no fault."""

    def filter(self, record: logging.LogRecord) -> bool:
        return bool(record.exc_info)


class Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def formatException(self, ei: Any) -> str:
        kind, error, trace = ei
        said = secrets.masked(first_line_of(error))[:160]
        frames = "".join(traceback.format_tb(trace))
        return f"{frames}{kind.__name__}: {said}"

    def format(self, record: logging.LogRecord) -> str:
        return secrets.masked(super().format(record))
