"""The file that tmux's status segment reads, with `fleet/install/tmux.sh`."""

import os
import time

from fleet.attention import needs, rounds
from fleet.home import write_file
from fleet.install import tmux

ROUND_SECONDS = 4


def write() -> None:
    """The line runs out by itself, so a service that hangs is not taken for a quiet fleet."""
    if not tmux.is_installed():
        return
    count = len(needs.present())
    said = "unknown" if not count and needs.doubt() else count
    until = int(time.time()) + rounds.CURRENT_SECONDS
    write_file(tmux.status_file(), f"{os.getpid()} {until} {said}\n")
