"""Stopping a test's own tmux server, as a debugger or a stalled disk would."""

import os
import signal
from contextlib import contextmanager


@contextmanager
def frozen_tmux_of(agent):
    server = int(agent.tmux("display", "-p", "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(server, signal.SIGCONT)
