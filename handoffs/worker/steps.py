"""Moving a handoff along, in the worker of the agent's host. There is one step for each stage.

A step reads the row, does what is due and records it, so any step can be run again after a
crash. It returns whether it moved anything.
"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet

from fleet import clock, dispatch
from fleet.attention import stops
from fleet.errors import Problem
from fleet.models import Agent, Send
from fleet.repo import staging
from fleet.repo.staging import Staged
from fleet.terminal.screen import PaneState, Screen
from fleet.terminal.text import one_line
from fleet.worker import panes
from handoffs import revocation
from handoffs.actions import Action
from handoffs.briefing import composing, grounding
from handoffs.briefing.composing import Briefing
from handoffs.cycle import prompts, safety, settling, verify
from handoffs.cycle.moves import Move, State
from handoffs.cycle.verify import Activity, Refused
from handoffs.models import Handoff, Transfer
from handoffs.models.cycle import LIVE
from handoffs.transfers import givers
from handoffs.worker import process, waiting
from handoffs.worker.briefing_files import prepare_briefing, write_briefing

logger = logging.getLogger(__name__)
QUIET_SECONDS = 3  # with no end of turn reported, a file must lie this long before it is taken
LONGEST_PAUSE_SECONDS = 10


def agents_with_work() -> "QuerySet[Any, Any]":
    return Handoff.objects.filter(state__in=LIVE, halted=False).values("agent")


def attend(agent: Agent) -> bool:
    handoff = Handoff.live(agent)
    if not handoff or handoff.halted or agent.is_manual:
        return False
    try:
        moved = revocation.cancel_handoff(handoff) or STEPS[handoff.stage](handoff)
    except (OperationalError, InterfaceError):
        raise  # the database is away; the step runs again when it is back
    except Exception as error:
        return halt_after(error, handoff)
    if not moved:
        dispatch.look_again(agent, pause_before_next_look(handoff))
    return moved


def pause_before_next_look(handoff: Handoff | Transfer) -> float:
    """Hooks and the watcher wake us for most things. A file that is staged wakes nobody."""
    waited = (clock.now() - handoff.changed_at).total_seconds()
    return min(waited / 10, LONGEST_PAUSE_SECONDS)


def halt_after(error: Exception, handoff: Handoff) -> bool:
    """A step that raises would raise again, so it waits for a person, and says why."""
    reason, detail = described(error, f"The {handoff.stage} step of handoff {handoff.pk}")
    handoff.refresh_from_db()  # the step's transaction was rolled back
    return settling.halt(handoff, reason, detail)


def described(error: Exception, step: str) -> tuple[str, str]:
    """The reason and the detail of a hold."""
    if isinstance(error, Problem):
        reason, detail = error.code, error.detail
    elif isinstance(error, OSError):
        reason, detail = "host-error", str(error)
    else:
        logger.exception("%s failed", step)
        first_line = str(error).partition("\n")[0]  # a database quotes the row after it
        reason, detail = "step-failed", f"{type(error).__name__}: {first_line}"
    return reason, one_line(detail, 1000)


def await_snapshot(handoff: Handoff) -> bool:
    if waiting.lost_process(handoff):
        return waiting.fail(handoff)
    staging.prepare(handoff.agent.worktree)
    request = handoff.send
    if request and waiting.follow_send(handoff, request):
        return True
    if request and request.is_open:
        return False

    done = safety.activity(handoff.agent)
    staged = staging.read(Path(handoff.path), settings.FLEET_SNAPSHOT_BYTES)
    turn_is_over = has_answered(handoff, done)
    if stops.standing(handoff.agent) and not is_its_snapshot(handoff, staged):
        why = "A limit or an API error cut the turn short. The handoff goes on when the agent does."
        return handoff.hold(settling.STOPPED, why)
    if not turn_is_over and not lies_finished(handoff, staged):
        return False
    try:
        verify.submit(handoff, staged, done, handoff.path)
    except Refused as refusal:
        if isinstance(refusal.__cause__, OperationalError):  # no fault of the agent's: try again
            raise refusal.__cause__ from None
        if not turn_is_over:  # it may yet mend the file
            return False
        return verify.refuse(handoff, refusal, prompt=True)
    except verify.NonceSpent:
        pass  # it was cancelled meanwhile, or a snapshot came by another door
    return True


def has_answered(handoff: Handoff, done: Activity) -> bool:
    """Whether a turn has ended since the agent was asked."""
    asked_at = handoff.asked_at
    if handoff.send and handoff.send.entered_at:
        asked_at = max(asked_at, handoff.send.entered_at)
    return done.turn_ended is not None and done.turn_ended > asked_at


def is_its_snapshot(handoff: Handoff, staged: Staged | None) -> bool:
    return staged is not None and handoff.nonce.encode() in staged.content


def lies_finished(handoff: Handoff, staged: Staged | None) -> bool:
    if not staged or not is_its_snapshot(handoff, staged):
        return False
    return staged.age > QUIET_SECONDS and handoff.agent.state == PaneState.READY


def start_action(handoff: Handoff) -> bool:
    command = handoff.send
    if command and (command.entered_at or command.state == Send.State.DELIVERED):
        return handoff.make(Move.ACT)
    assert handoff.snapshot
    grounding.ground(handoff.snapshot)
    if waiting.lost_process(handoff):
        return waiting.fail(handoff)
    if safety.is_stale(handoff):
        return waiting.reask(handoff)
    running_work = safety.obstacle(handoff)
    if running_work:
        return handoff.hold("running-work", running_work)
    if command:
        return waiting.follow_send(handoff, command)
    if handoff.kind == Action.TRANSFER:
        return process.pane_is_free(handoff) and handoff.make(Move.LEAVE_TO_TRANSFER)

    write_briefing(handoff.agent)  # now, so that it is there whatever goes down in the action
    if handoff.kind.keeps_process:
        return attach_send(handoff, State.VERIFIED, handoff.agent.terminal.commands[handoff.action])
    if not process.pane_is_free(handoff):
        return False
    return handoff.make(Move.ACT)


@transaction.atomic
def attach_send(handoff: Handoff, stage: str, text: str) -> bool:
    move = Move.QUEUE_COMMAND if stage == State.VERIFIED else Move.QUEUE_PROMPT
    if not handoff.make(move):
        return False
    prompts.queue(handoff, text)
    return True


def act(handoff: Handoff) -> bool:
    if handoff.kind.keeps_process:
        return await_end(handoff)
    return process.replace_process(handoff)


def await_end(handoff: Handoff) -> bool:
    """Wait until a hook or the screen says how the typed command ended."""
    command = handoff.send
    assert command
    if waiting.lost_process(handoff):
        return waiting.fail(handoff)
    if handoff.end_evidence:
        return record_end(handoff, command, handoff.end_evidence)
    outcome = outcome_on_screen(handoff, command)
    if not outcome:
        return waiting.follow_send(handoff, command)
    succeeded, line = outcome
    if succeeded:
        return record_end(handoff, command, line)
    command.move(Send.State.DELIVERED, detail="The runtime answered the command.")
    return settling.halt(handoff, "action-failed", f"The {handoff.action} failed: {line}")


def outcome_on_screen(handoff: Handoff, command: Send) -> tuple[bool, str] | None:
    if not command.entered_at:
        return None
    runtime = handoff.agent.terminal
    before = runtime.read(Screen(command.capture))
    after = panes.look(command.binding).reading
    return runtime.outcome(handoff.action, before, after)


@transaction.atomic
def record_end(handoff: Handoff, command: Send, evidence: str) -> bool:
    if not handoff.make(Move.RESUME, detail=evidence, end_evidence=evidence, send=None):
        return False
    command.move(Send.State.DELIVERED, detail=evidence)
    composing.start_session(handoff.agent, handoff.action, handoff.verified_at)
    return True


def resume(handoff: Handoff) -> bool:
    agent = handoff.agent
    prompt = handoff.send
    if prompt and prompt.state == Send.State.DELIVERED:
        return handoff.make(Move.FINISH)
    if not waiting.is_running(handoff, prompt.binding if prompt else agent.binding):
        return waiting.fail(handoff)
    if prompt:
        return waiting.follow_send(handoff, prompt)
    if givers.why_not_resumed(agent) or Transfer.objects.live().filter(wake=handoff).exists():
        return handoff.make(Move.LEAVE_TO_TRANSFER)

    briefing = Briefing(agent)
    is_current = briefing.just_probed and handoff.kind.rules.keeps_summary
    if not is_current:
        prepare_briefing(agent)
    return attach_send(handoff, State.RESUMING, prompts.resuming(handoff, briefing.path))


STEPS: dict[str, Callable[[Handoff], bool]] = {
    State.REQUESTED: await_snapshot,
    State.VERIFIED: start_action,
    State.ACTING: act,
    State.RESUMING: resume,
}
