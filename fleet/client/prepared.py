"""The quick way out for the hooks that only carry a later part of a briefing.

Seven of them start at once, so this imports nothing that Python has not loaded already.
"""

import os
import sys

from fleet.terminal.lineage import ancestors


def print_part(home: str, part: str) -> None:
    """Print what the worker prepared for this runtime's process and exit, if there is any."""
    for key, _ in ancestors():
        try:
            with open(f"{home}/briefings/{key}.{part}", "rb") as file:
                output = file.read()
        except OSError:
            continue
        sys.stdin.buffer.read()
        sys.stdout.buffer.write(output)
        sys.stdout.flush()
        os._exit(0)
