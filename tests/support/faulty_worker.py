"""The real worker with a fault at one step: `faulty_worker.py FAULT worker`."""

import os
import signal
import sys
import time
from datetime import UTC, datetime, timedelta

import django
from django.utils import timezone

from fleet.client.main import main
from fleet.home import home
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
        die()
    if fault == f"copy-mode-{moment}":
        tmux.run(f"copy-mode -t {pane.id}")
    if fault == f"freeze-tmux-{moment}":
        os.kill(pane.server[0], signal.SIGSTOP)
        fault = ""
    if fault == f"stall-{moment}":
        stall()


def stall():
    """Until someone takes the file away."""
    mark = home() / "stalled"
    mark.touch()
    while mark.exists():
        time.sleep(0.005)


def at_start():
    """Faults in modules that can be imported only once Django is set up."""
    from fleet.service import jobs
    from fleet.worker import lanes
    from fleet.worker.owner import Owner

    if fault == "die-in-job":
        jobs.KINDS.update({name: kind._replace(function=die) for name, kind in jobs.KINDS.items()})
    if fault == "step-raises":
        Owner.follow_process = lambda owner, agent: 1 / 0
    if fault == "few-threads-and-no-timeout":
        lanes.THREADS = 4
        lanes.THREADS_PER_SOCKET = 2
        lanes.SPARE_THREADS = 1
        real_init = Tmux.__init__
        Tmux.__init__ = lambda tmux, socket, timeout=0: real_init(tmux, socket, timeout=600)


def setup_with_faults(real_setup=django.setup):
    real_setup()
    at_start()


def die(**_):
    os.kill(os.getpid(), signal.SIGKILL)


django.setup = setup_with_faults
if fault == "clock-ahead":
    timezone.now = lambda: datetime.now(UTC) + timedelta(hours=2)
around("paste", "paste")
around("press", "enter")
sys.exit(main())
