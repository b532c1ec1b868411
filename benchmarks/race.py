"""Permission dialogs that open around our paste and our Enter, in the real Codex.

A rival starts a turn whose command needs approval, and the send follows: half of the time before the
turn shows, and half around the moment at which the dialog opens. A bare sender gets the same schedule. Each approved
command leaves a file. Then each sender is stalled between its paste and its Enter, while a dialog opens.
"""

import random
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from benchmarks.send import bare_send
from fleet.errors import Problem
from fleet.terminal.tmux import Tmux
from tests.support import rival, until
from tests.support.panes import Real
from tests.support.service import Service

SENDS = int(sys.argv[1]) if sys.argv[1:] else 200
STALLED_SENDS = SENDS // 10


def tidy(agent, calm=0.25):
    """Refuse any dialog and empty the composer, as a person would."""
    since = time.monotonic()
    while time.monotonic() - since < calm:
        state = agent.reading().state
        if state != "ready":
            since = time.monotonic()
        if state in ("dialog", "draft"):
            agent.keys(*(["Escape"] if state == "dialog" else ["C-e", "C-u"]))
            time.sleep(0.1)
        time.sleep(0.02)


def window(agent):
    """After a rival's Enter: how soon the screen stops reading as safe, and how soon a dialog opens."""
    samples = []
    for _ in range(20):
        agent.paste("RUN true")
        agent.shows("draft")
        agent.keys("Enter")
        start, seen = time.perf_counter(), {}
        while "dialog" not in seen:
            seen.setdefault(agent.reading().state, 1000 * (time.perf_counter() - start))
        samples.append((seen.get("busy", seen["dialog"]), seen["dialog"]))
        tidy(agent)
    busy, dialog = zip(*samples, strict=True)
    lead = min(opened - shown for shown, opened in samples)
    print(
        f"a turn shows after {statistics.median(busy):.0f} ms, its dialog after {statistics.median(dialog):.0f} ms; least lead {lead:.0f} ms"
    )
    return statistics.median(dialog) / 1000


def race(agent, send, opens):
    chance, outcomes = random.Random(7), Counter()
    for number in range(SENDS):
        agent.paste(f"RUN touch approved-{number}")
        agent.shows("draft")
        Tmux(str(agent.socket)).call("send-keys", "-t", agent.pane, "Enter")
        time.sleep(opens * chance.uniform(*((0, 0.2) if number % 2 else (0.5, 1.5))))
        outcomes[send(f"send {number}")] += 1
        tidy(agent)
    return len(list(agent.worktree.glob("approved-*"))), dict(outcomes)


def through_the_service(agent, text):
    send = agent.service.send_is(agent.send(text), "delivered", "held", "unconfirmed")
    return cancelled(agent, send)


def cancelled(agent, send):
    """Returns how it stood before."""
    with suppress(Problem):
        agent.service.api.post(f"/sends/{send['id']}/cancel")
    return f"{send['state']}{', typed' * (send['typed'] and send['state'] == 'held')}"


def bare(agent, text):
    bare_send(agent, text)
    with suppress(AssertionError):
        until(lambda: agent.reading().state == "busy", 0.3)
    return "sent"


def stalled_service(agent):
    outcomes = Counter()
    for moment in rival.MOMENTS:
        rival.restart_worker_to_stall(agent.service, moment)
        for number in range(STALLED_SENDS):
            send = rival.send_into_dialog(agent, f"send {number}", f"touch late-{moment}-{number}")
            outcomes[moment, cancelled(agent, send)] += 1
            tidy(agent)
    return dict(outcomes)


def stalled_bare_sender(agent):
    for number in range(len(rival.MOMENTS) * STALLED_SENDS):
        agent.paste(f"send {number}")
        rival.open_dialog_over_draft(agent, f"send {number}", f"touch late-{number}")
        agent.keys("Enter")
        time.sleep(0.3)
        tidy(agent)
    return "sent"


if __name__ == "__main__":
    with Service(up=False, FLEET_EVIDENCE_SECONDS=2) as service, ThreadPoolExecutor() as pool:
        # Without hooks, so that the screen is all that the service has to go by
        ours, theirs = (
            Real(service, "codex", hooks=False),
            Real(service, "codex", hooks=False, bind=False),
        )
        opens = window(theirs)
        runs = [
            pool.submit(race, ours, lambda t: through_the_service(ours, t), opens),
            pool.submit(race, theirs, lambda t: bare(theirs, t), opens),
        ]
        for name, run in zip(("service", "bare sender"), runs, strict=True):
            print(f"{name}: approved {run.result()[0]} of {SENDS}; {run.result()[1]}", flush=True)
        runs = [pool.submit(stalled_service, ours), pool.submit(stalled_bare_sender, theirs)]
        for name, agent, run in zip(("service", "bare sender"), (ours, theirs), runs, strict=True):
            outcomes = run.result()
            approved = len(list(agent.worktree.glob("late-*")))
            print(f"{name}, stalled: approved {approved} of {2 * STALLED_SENDS}; {outcomes}")
