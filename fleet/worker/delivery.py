"""Typing a send.

    wait for ready -> record "typing" -> paste -> composer shows exactly our text
                   -> record "entering" -> Enter -> evidence

Each step is recorded, by a conditional UPDATE, before it is taken. The paste happens only for
whoever moved the send out of "waiting", so a text is typed at most once whatever dies or is
redelivered. A terminal cannot promise "at least once": in doubt, the send is left for a person.
"""

import time
from collections.abc import Iterator

from django.conf import settings
from django.db import IntegrityError

from fleet import clock, dispatch, extensions
from fleet.models import Agent, Send, Worker
from fleet.terminal.screen import PaneState, Reading, Screen, squeeze
from fleet.terminal.text import is_command
from fleet.terminal.tmux import TmuxError
from fleet.worker import panes
from fleet.worker.panes import Sight

State, Step = Send.State, Send.Step
PASTE_SECONDS = 4.0
START_SECONDS = 10
SETTLE_SECONDS = 1.5  # a runtime is busy until its hooks return, and redraws after that
ENTER_AGAIN_SECONDS = 0.7
MOST_ENTERS = 4
CLAIM_SECONDS = 60
MIXED = "The composer holds something other than exactly our text."


def polls(seconds: float) -> Iterator[None]:
    """Yield at once, then at growing gaps until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.008
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.3, 0.15)
        yield


def head(agent: Agent) -> Send | None:
    """The send whose turn it is: one already typed, else a handoff's, else the oldest."""
    waiting = agent.sends.filter(state__in=Send.OPEN).select_related("binding__socket")
    send = waiting.order_by("step", "-urgent", "pk").first()  # "waiting" sorts after the others
    if send:
        send.agent = agent
    return send


def deliver_next(agent: Agent, worker: Worker) -> bool:
    """Move the agent's first open send on. True if there may be more to do at once."""
    if not (send := head(agent)):
        return False
    if send.state == State.SENDING:
        owned = Worker.alive().filter(pk=send.claimed_by_id or 0).exclude(pk=worker.pk).exists()
        if owned and send.changed_at > clock.ago(CLAIM_SECONDS):
            return False
        recover(send, worker)
    elif not send.typed:
        return attempt(send, worker)
    elif send.state == State.UNCONFIRMED and (found := evidence(send, panes.look(send.binding))):
        delivered(send, found)
    return not send.is_open


def plan_next_look(agent: Agent) -> None:
    """Most waits end with a change of the pane's state, which wakes the agent. These do not."""
    send = head(agent)
    if not send or send.state == State.HELD or send.reason == "reserved":
        return
    if send.state == State.QUEUED and send.reason == PaneState.BUSY:
        dispatch.look_again(agent, (send.expires_at - clock.now()).total_seconds())
    elif send.changed_at > clock.ago(CLAIM_SECONDS):
        dispatch.look_again(agent, 0)


def guarded(send: Send) -> str:
    return next(filter(None, (guard(send) for guard in extensions.send_guards)), "")


def settled_sight(agent: Agent, send: Send | None = None) -> Sight:
    """A look that waits out a redraw, or the tail of a turn whose hook has just reported."""
    binding = send.binding if send else agent.binding
    if not binding:
        return Sight(Reading(PaneState.GONE))
    moments = [agent.turn_ended_at, send.created_at if send and send.urgent else None]
    ending = any(moment and moment > clock.ago(SETTLE_SECONDS) for moment in moments)
    for _ in polls(SETTLE_SECONDS):
        sight = panes.look_for_input(agent, binding)
        redraw = sight.state == PaneState.UNKNOWN and sight.pane and binding.state != sight.state
        if not (redraw or (ending and sight.state == PaneState.BUSY)):
            break
    return sight


def attempt(send: Send, worker: Worker) -> bool:
    if why := guarded(send):
        wait(send, State.QUEUED, "reserved", why)
        return False
    sight = settled_sight(send.agent, send)
    if sight.state != PaneState.READY or not sight.pane:
        return blocked(send, sight)
    if guarded(send):  # the wait for the pane may have let a turn in
        return True
    try:
        if not send.move(State.SENDING, step=Step.TYPING, claimed_by=worker):
            return True
    except IntegrityError:  # another worker is typing in this pane
        return False
    try:
        if not panes.tmux_of(send.binding).paste(sight.pane, send.text):
            # tmux itself says that it pasted nothing, so the send may start again.
            return send.move(State.QUEUED, "", "The pane changed first.", step=Step.WAITING)
    except TmuxError as error:
        send.move(State.UNCONFIRMED, PaneState.UNKNOWN, f"The paste may have arrived. {error}")
        return False
    enter_when_shown(send)
    return not send.is_open


def wait(send: Send, state: str, reason: str, detail: str, **more: object) -> None:
    if (send.state, send.reason) != (state, reason):
        # Time spent waiting for a person or a handoff does not count towards expiry.
        if send.state == State.HELD or send.reason == "reserved":
            more["expires_at"] = max(
                send.expires_at, clock.after(settings.FLEET_SEND_EXPIRY_SECONDS)
            )
        send.move(state, reason, detail, "", **more)


def blocked(send: Send, sight: Sight) -> bool:
    if sight.pane or sight.state == PaneState.GONE:
        panes.record(send.binding, sight)
    if sight.state == PaneState.GONE:
        return send.move(State.FAILED, sight.state, sight.explanation)
    starting = sight.state == PaneState.UNKNOWN and send.binding.created_at > clock.ago(
        START_SECONDS
    )
    if starting and sight.pane and not sight.trouble:
        wait(send, State.QUEUED, "starting", "The runtime has not drawn its screen yet.")
    elif sight.state != PaneState.BUSY:
        wait(send, State.HELD, sight.state, sight.explanation, capture=sight.capture)
    elif send.reason == PaneState.BUSY and send.expires_at < clock.now():
        return send.move(State.EXPIRED, sight.state, "The agent stayed busy until it expired.")
    else:
        wait(send, State.QUEUED, sight.state, sight.explanation)
    return False


def holds_our_text(send: Send, sight: Sight) -> bool:
    """Whether Enter would submit our text, and nothing else."""
    return not unsafe_to_enter(sight) and send.agent.terminal.shows(sight.reading, send.text)


def unsafe_to_enter(sight: Sight) -> str:
    if sight.state != PaneState.DRAFT:
        return sight.explanation or "The composer is empty."
    return "The command menu does not offer this command first." * sight.reading.menu_astray


def enter_when_shown(send: Send) -> None:
    why = ""
    for _ in polls(PASTE_SECONDS):
        sight = panes.look(send.binding)
        if holds_our_text(send, sight):
            if pause := send.agent.terminal.enter_pause:
                time.sleep(pause)
                sight = panes.look(send.binding)
            if why := guarded(send):
                break
            if holds_our_text(send, sight) and enter(send, sight):
                return
        elif sight.state not in (
            PaneState.READY,
            PaneState.BUSY,
            PaneState.DRAFT,
            PaneState.UNKNOWN,
        ):
            break
    panes.record(send.binding, sight)
    if sight.state == PaneState.READY:
        reason, why = PaneState.UNKNOWN, "The text has not appeared in the composer."
    else:
        reason, why = sight.state, why or unsafe_to_enter(sight) or MIXED
    send.move(
        State.HELD, reason, f"Enter was withheld. {why}", capture=sight.capture, entered_at=None
    )


def enter(send: Send, sight: Sight, by: str = "", **claim: object) -> bool:
    """Press Enter and wait for the verdict. False if the pane changed first, so no key went."""
    step = {"step": Step.ENTERING, "capture": sight.capture, "entered_at": clock.now()}
    if not sight.pane or not send.move(State.SENDING, "", "", by, **step, **claim):
        return True
    try:
        if not panes.tmux_of(send.binding).press(sight.pane, "Enter"):
            return False
    except TmuxError as error:
        send.move(State.UNCONFIRMED, PaneState.UNKNOWN, f"Enter may have arrived. {error}")
        return True
    await_evidence(send)
    return True


def await_evidence(send: Send) -> None:
    enters, last_enter = 1, time.monotonic()
    time.sleep(0.05)  # no runtime reacts sooner, and a look now would compete with its hook
    for _ in polls(settings.FLEET_EVIDENCE_SECONDS):
        if not Send.objects.filter(pk=send.pk, version=send.version).exists():
            send.refresh_from_db(fields=["state", "version"])  # a hook settled it
            return
        sight = panes.look(send.binding)
        if found := evidence(send, sight):
            delivered(send, found)
            return
        overdue = time.monotonic() - last_enter > ENTER_AGAIN_SECONDS * enters
        if overdue and enters < MOST_ENTERS and holds_our_text(send, sight) and sight.pane:
            if guarded(send):
                break
            send.steps.create(what="enter again", detail="The text was still in the composer.")
            try:
                panes.tmux_of(send.binding).press(sight.pane, "Enter")
            except TmuxError:
                break
            enters, last_enter = enters + 1, time.monotonic()
    reason = PaneState.UNKNOWN if sight.state == PaneState.READY else sight.state
    send.move(State.UNCONFIRMED, reason, "Nothing shows that the runtime took the text.")


def evidence(send: Send, sight: Sight) -> str:
    """What on the screen shows that the text was submitted. An empty composer alone does not."""
    after = sight.reading
    if not send.entered_at or not send.capture:
        return ""
    if after.state not in (PaneState.READY, PaneState.BUSY) or after.composer:
        return ""
    if after.state == PaneState.BUSY and send.state == State.SENDING:
        return "The composer emptied and a turn began."
    before = send.agent.terminal.read(Screen(send.capture))
    if is_command(send.text) and after.transcript != before.transcript:
        return "The composer emptied and the command changed the screen."
    echo = squeeze(send.text)[-40:]
    old, new = (squeeze("".join(reading.transcript)) for reading in (before, after))
    lower = echo in new and len(new) - new.rfind(echo) < len(old) - old.rfind(echo)
    if new.count(echo) > old.count(echo) or (echo in old and lower):
        return "The text moved from the composer into the transcript."
    return ""


def delivered(send: Send, found: str) -> None:
    if send.move(State.DELIVERED, detail=found) and not is_command(send.text):
        earlier = Agent.objects.filter(pk=send.agent_id).exclude(prompted_at__gte=send.entered_at)
        earlier.update(prompted_at=send.entered_at)


def recover(send: Send, worker: Worker) -> None:
    """Carry on where a worker stopped. Never paste: whether it did is unknown."""
    if not send.move(State.SENDING, "", "Taken over after an interruption.", claimed_by=worker):
        return
    for _ in polls(SETTLE_SECONDS):
        sight = panes.look(send.binding)
        if found := evidence(send, sight):
            delivered(send, found)
            return
        if send.step == Step.TYPING and holds_our_text(send, sight):
            break
    if holds_our_text(send, sight):
        enter_when_shown(send)
    else:
        detail = (
            f"The worker stopped while {send.step}, and the screen does not say how far it got."
        )
        send.move(State.UNCONFIRMED, PaneState.UNKNOWN, detail)
