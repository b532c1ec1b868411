"""The real worker with a fault at one step: `faulty_worker.py FAULT worker`."""

import os
import signal
import sys
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from fleet.client.main import main
from fleet.terminal.tmux import Tmux

fault = sys.argv.pop(1)


def around(method, step):
    real = getattr(Tmux, method)

    def faulty(tmux, pane, *arguments, **more):
        strike(f"before-{step}", tmux, pane)
        result = real(tmux, pane, *arguments, **more)
        strike(f"after-{step}", tmux, pane)
        return result

    setattr(Tmux, method, faulty)


def strike(moment, tmux, pane):
    global fault
    if fault == f"die-{moment}":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == f"copy-mode-{moment}":
        tmux.run(f"copy-mode -t {pane.id}")
    if fault == f"freeze-tmux-{moment}":
        os.kill(pane.server[0], signal.SIGSTOP)
        fault = ""


if fault == "clock-ahead":
    timezone.now = lambda: datetime.now(UTC) + timedelta(hours=2)
around("paste", "paste")
around("press", "enter")
sys.exit(main())
