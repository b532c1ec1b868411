"""Typing a send.

    wait for ready -> record "typing" -> paste -> composer shows exactly our text
                   -> record "entering" -> Enter -> evidence

Each step is recorded, by a conditional UPDATE, before it is taken. The paste happens only for
whoever moved the send out of "waiting", so a text is typed at most once whatever dies or is
redelivered. A terminal cannot promise "at least once": in doubt, the send is left for a person.
"""

import time
from collections.abc import Callable

from django.conf import settings
from django.db import IntegrityError
from django.db.models import Exists, OuterRef, QuerySet

from fleet import clock, dispatch
from fleet.agents import panes
from fleet.agents.panes import Sight
from fleet.dispatch import polls
from fleet.models import Agent, Binding, Episode, Send, Worker
from fleet.models.sends import WITHDRAWN
from fleet.prepared import prepared
from fleet.sends import erasing, succession, waiting
from fleet.sends.evidence import settle_by_screen
from fleet.sends.waiting import SETTLE_SECONDS
from fleet.terminal.screen import PaneState, Reading
from fleet.terminal.tmux import TmuxError

State = Send.State
Step = Send.Step
PASTE_SECONDS = 4.0
START_SECONDS = 10
ENTER_AGAIN_SECONDS = 0.7
HOOK_SECONDS = 0.15  # in which a hook usually confirms a send
MOST_ENTERS = 4
CLAIM_SECONDS = 60
MIXED = "The composer holds something other than exactly our text."
RESERVED = "reserved"  # the reason of a send that a guard keeps waiting
Guard = Callable[[Send], str]  # says why a send must wait, if it must
# Another view may pass: as a background session starts, a runtime's records name one wrongly.
WILL_NOT_SHOW_THE_TEXT = (PaneState.DIALOG, PaneState.COPY_MODE, PaneState.EXITED, PaneState.GONE)


@prepared
def first_in_line(agent_id: int) -> QuerySet[Send]:
    resumes = Exists(Episode.objects.filter(send=OuterRef("pk")))
    still_open = Send.objects.filter(agent=agent_id, state__in=Send.OPEN)
    in_order = still_open.order_by("step", "-urgent", resumes.desc(), "pk")  # "waiting" sorts last
    return in_order.select_related("binding__socket")[:1]


def head(agent: Agent) -> Send | None:
    """The send whose turn it is: one already typed, else a handoff's, recovery's, or the oldest."""
    send = first_in_line.first(agent.pk)
    if send:
        send.agent = agent
    return send


def deliver_next(agent: Agent, worker: Worker, guard: Guard) -> bool:
    """Move the agent's first open send on. True if there may be more to do at once."""
    send = head(agent)
    if not send:
        return False
    is_withdrawn = send.reason == WITHDRAWN
    if (send.state == State.SENDING or is_withdrawn) and is_in_other_hands(send, worker):
        pass
    elif is_withdrawn:
        erasing.take_back(send, worker)
    elif send.state == State.SENDING:
        recover(send, worker, guard)
    elif not send.typed:
        if attempt(send, worker, guard):
            return True
    elif send.state == State.UNCONFIRMED:
        settle_by_screen(send, panes.look(send.binding))
    if send.is_open:
        plan_next_look(send)
    return not send.is_open


def is_in_other_hands(send: Send, worker: Worker) -> bool:
    if send.claimed_by_id is None or send.claimed_by_id == worker.pk:
        return False
    if send.changed_at < clock.ago(CLAIM_SECONDS):
        return False
    return Worker.alive().filter(pk=send.claimed_by_id).exists()


def plan_next_look(send: Send) -> None:
    """Most waits end with a change of the pane's state, which wakes the agent. These do not."""
    agent = send.agent
    if send.state == State.HELD or send.reason == RESERVED:
        return
    if send.state == State.QUEUED and send.reason == PaneState.BUSY:
        dispatch.look_again(agent, (waiting.expiry_of(send) - clock.now()).total_seconds())
    elif send.changed_at > clock.ago(CLAIM_SECONDS):
        dispatch.look_again(agent, 1)


def settled_sight(agent: Agent, send: Send | None = None) -> Sight:
    """A look that waits out a redraw, or the tail of a turn whose hook has just reported."""
    binding = send.binding if send else agent.binding
    if not binding:
        return Sight(Reading(PaneState.GONE))
    if binding.socket.error and binding.state == PaneState.UNKNOWN:
        # The watcher keeps asking this tmux server, and wakes the agent when it answers.
        return Sight(Reading(PaneState.UNKNOWN), trouble=binding.socket.error)
    ending = turn_is_ending(agent, send)
    for _ in polls(SETTLE_SECONDS):
        sight = panes.look_for_input(agent, binding)
        in_the_tail = ending and sight.state == PaneState.BUSY
        if not in_the_tail and not is_redrawing(binding, sight):
            break
    return sight


def turn_is_ending(agent: Agent, send: Send | None) -> bool:
    """A handoff's send is often made by the hook that ends the turn."""
    just_now = clock.ago(SETTLE_SECONDS)
    if send and send.urgent and send.created_at > just_now:
        return True
    return agent.turn_ended_at is not None and agent.turn_ended_at > just_now


def is_redrawing(binding: Binding, sight: Sight) -> bool:
    unreadable = sight.pane is not None and sight.state == PaneState.UNKNOWN
    return unreadable and binding.state != PaneState.UNKNOWN


def attempt(send: Send, worker: Worker, guard: Guard) -> bool:
    if send.binding.ended_at and succession.pass_on(send):
        return True
    why = guard(send)
    if why:
        wait(send, State.QUEUED, RESERVED, why)
        return False
    if send.binding.ended_at:
        wait(send, State.HELD, *succession.why_it_waits(send.agent))
        return False
    sight = settled_sight(send.agent, send)
    if sight.reading.limit_notice and not send.binding.hooked:  # so no episode holds it
        wait(send, State.QUEUED, RESERVED, "The runtime shows its notice of a usage limit.")
        return False
    if sight.state != PaneState.READY or not sight.pane:
        return blocked(send, sight)
    if waiting.follows_unexplained_end(send):
        panes.record(send.binding, sight)
        dispatch.look_again(send.agent, 1)
        return False
    if guard(send):  # the wait for the pane may have let a turn in
        return True
    try:
        if not send.move(State.SENDING, step=Step.TYPING, claimed_by=worker):
            return True
    except IntegrityError:  # another worker is typing in this pane
        return False
    try:
        if not panes.tmux_of(send.binding).paste(sight.pane, send.to_type):
            # tmux itself says that it pasted nothing, so the send may start again.
            return send.move(State.QUEUED, "", "The pane changed first.", step=Step.WAITING)
    except TmuxError as error:
        send.move(State.UNCONFIRMED, PaneState.UNKNOWN, f"The paste may have arrived. {error}")
        return False
    enter_when_shown(send, guard)
    return not send.is_open


def wait(send: Send, state: str, reason: str, detail: str, **more: object) -> None:
    has_other_cause = reason == RESERVED and send.detail != detail
    if send.state == state and send.reason == reason and not has_other_cause:
        return
    if send.state == State.HELD or send.reason == RESERVED:
        more["expires_at"] = send.renewed_expiry()
    send.move(state, reason, detail, "", **more)


def blocked(send: Send, sight: Sight) -> bool:
    """Record why the pane takes no text. True if that ends the send."""
    if sight.pane or sight.state == PaneState.GONE:
        panes.record(send.binding, sight)
    if sight.state == PaneState.GONE and not succession.outlasts_its_pane(send):
        return send.move(State.FAILED, sight.state, sight.explanation)
    if sight.state == PaneState.BUSY and waiting.has_expired(send):
        return send.move(State.EXPIRED, sight.state, "The agent stayed busy until it expired.")
    if sight.state == PaneState.BUSY:
        wait(send, State.QUEUED, sight.state, sight.explanation)
    elif is_starting(send.binding, sight):
        wait(send, State.QUEUED, "starting", "The runtime has not drawn its screen yet.")
    else:
        wait(send, State.HELD, sight.state, sight.explanation, capture=sight.capture)
    return False


def is_starting(binding: Binding, sight: Sight) -> bool:
    if sight.state != PaneState.UNKNOWN or sight.trouble or not sight.pane:
        return False
    return binding.created_at > clock.ago(START_SECONDS)


def holds_our_text(send: Send, sight: Sight) -> bool:
    """Whether Enter would submit our text, and nothing else."""
    return not unsafe_to_enter(sight) and send.agent.terminal.shows(sight.reading, send.to_type)


def unsafe_to_enter(sight: Sight) -> str:
    if sight.state != PaneState.DRAFT:
        return sight.explanation or "The composer is empty."
    if sight.reading.menu_astray:
        return "The command menu does not offer this command first."
    return ""


def enter_when_shown(send: Send, guard: Guard) -> None:
    why = ""
    for _ in polls(PASTE_SECONDS):
        sight = panes.look(send.binding)
        if holds_our_text(send, sight):
            sight = after_enter_pause(send, sight)
            why = guard(send)
            if why:
                break
            if holds_our_text(send, sight) and enter(send, sight, guard):
                return
        elif sight.state in WILL_NOT_SHOW_THE_TEXT:
            break
    withhold_enter(send, sight, why)


def after_enter_pause(send: Send, sight: Sight) -> Sight:
    """A runtime may take an Enter that closely follows a paste as part of it."""
    pause = send.agent.terminal.enter_pause
    if not pause:
        return sight
    time.sleep(pause)
    return panes.look(send.binding)


def withhold_enter(send: Send, sight: Sight, why: str) -> None:
    panes.record(send.binding, sight)
    if sight.state == PaneState.READY:
        reason = PaneState.UNKNOWN
        why = "The text has not appeared in the composer."
    else:
        reason = sight.state
        why = why or unsafe_to_enter(sight) or MIXED
    detail = f"Enter was withheld. {why}"
    send.move(State.HELD, reason, detail, capture=sight.capture, entered_at=None)


def enter(send: Send, sight: Sight, guard: Guard, by: str = "", **claim: object) -> bool:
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
    await_evidence(send, guard)
    return True


def await_evidence(send: Send, guard: Guard) -> None:
    enters = 1
    last_enter = time.monotonic()
    dispatch.pause(HOOK_SECONDS if send.binding.hooked else 0.05)  # a look would only compete
    for _ in polls(settings.FLEET_EVIDENCE_SECONDS):
        if not Send.objects.filter(pk=send.pk, version=send.version).exists():
            send.refresh_from_db(fields=["state", "version"])  # a hook settled it
            return
        sight = panes.look(send.binding)
        if settle_by_screen(send, sight):
            return
        overdue = time.monotonic() - last_enter > ENTER_AGAIN_SECONDS * enters
        if overdue and enters < MOST_ENTERS and holds_our_text(send, sight):
            if not enter_again(send, sight, guard):
                break
            enters += 1
            last_enter = time.monotonic()
    reason = PaneState.UNKNOWN if sight.state == PaneState.READY else sight.state
    send.move(State.UNCONFIRMED, reason, "Nothing shows that the runtime took the text.")


def enter_again(send: Send, sight: Sight, guard: Guard) -> bool:
    """False if a guard forbids it or tmux does not answer."""
    if not sight.pane or guard(send):
        return False
    send.steps.create(what="enter again", detail="The text was still in the composer.")
    try:
        panes.tmux_of(send.binding).press(sight.pane, "Enter")
    except TmuxError:
        return False
    return True


def recover(send: Send, worker: Worker, guard: Guard) -> None:
    """Carry on where a worker stopped. Never paste: whether it did is unknown."""
    if not send.move(State.SENDING, "", "Taken over after an interruption.", claimed_by=worker):
        return
    for _ in polls(SETTLE_SECONDS):
        sight = panes.look(send.binding)
        if settle_by_screen(send, sight):
            return
        if send.step == Step.TYPING and holds_our_text(send, sight):
            break
    if holds_our_text(send, sight):
        enter_when_shown(send, guard)
        return
    detail = f"The worker stopped while {send.step}, and the screen does not say how far it got."
    send.move(State.UNCONFIRMED, PaneState.UNKNOWN, detail)
