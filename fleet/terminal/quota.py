"""What a runtime says of its subscription: who is signed in, and how much of each window is used."""

import re
from typing import NamedTuple

from fleet.terminal.payloads import Json

MOST_WINDOWS = 8
WINDOW_NAME = re.compile(r"[\w.:-]{1,64}", re.ASCII)
LATEST_RESET = 32_503_680_000  # the year 3000


class Login(NamedTuple):
    identity: str = ""  # tells two logins apart. Only a digest of it is stored.
    label: str = ""  # how a person knows it


class QuotaReading(NamedTuple):
    """Times are in seconds since 1970."""

    window: str
    used_percent: float
    resets_at: float
    written_at: float | None = None  # if it comes from a transcript


def readings_of(
    windows: dict[str, Json], percent_key: str, written_at: float | None = None
) -> list[QuotaReading]:
    """A window that lacks a figure, or has an absurd one, is passed over."""
    readings = []
    for name, window in windows.items():
        match window.get(percent_key), window.get("resets_at"):
            case int() | float() as used, int() | float() as reset:
                if WINDOW_NAME.fullmatch(name) and used >= 0 and 0 < reset < LATEST_RESET:
                    readings.append(QuotaReading(name, min(used, 100), reset, written_at))
    return readings[:MOST_WINDOWS]
