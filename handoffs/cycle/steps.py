"""Moving a handoff along, in the worker of the agent's host. There is one step for each stage."""

from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.db import OperationalError, transaction

from fleet.agents import panes
from fleet.models import Agent, Send
from fleet.repo import staging
from fleet.terminal.screen import PaneState, Screen
from handoffs import holdings
from handoffs.actions import Action, Process
from handoffs.briefing import composing, receipts
from handoffs.briefing.composing import Briefing
from handoffs.briefing.files import prepare_briefing, text_of_the_file, write_files
from handoffs.cycle import process, prompts, safety, settling, verify, workflows
from handoffs.models import Handoff, Transfer
from handoffs.models.cycle import STOPPED, Move, State
from handoffs.snapshots import grounding

QUIET_SECONDS = 3  # with no end of turn reported, a file must lie this long before it is taken


def attend(agent: Agent) -> bool:
    """True if anything moved."""
    handoff = Handoff.live(agent)
    if not handoff or handoff.halted or agent.is_manual:
        return False
    return workflows.take_step(handoff, agent, lambda: advance(handoff))


def advance(handoff: Handoff) -> bool:
    """Take the step of its stage, and those of the stages that this leads on to.

    Only a compact or a clear goes on at once. The guard of its send applies the agent's latest
    events and checks again, whereas the other actions need the agent read afresh for each step.
    """
    if settling.cancel_if_revoked(handoff):
        return True
    moved = False
    for stage, step in STEPS.items():
        if stage == (handoff.state if moved else handoff.stage):
            moved |= step(handoff)
            if handoff.kind.rules.process is not Process.STAYS:
                break
    return moved


def is_running(agent: Agent, binding_id: int | None) -> bool:
    """Whether that binding is still the agent's, and its process lives."""
    if not agent.binding or agent.binding_id != binding_id:
        return False
    return panes.process_of(agent.binding).is_alive()


def await_snapshot(handoff: Handoff) -> bool:
    agent, request = handoff.agent, handoff.send
    if not is_running(agent, handoff.binding_id):
        return settling.end_as_exited(handoff)
    staging.prepare(agent.worktree)
    if request and handoff.follow_send():
        return True
    if request and handoff.reason == STOPPED and not agent.standing_stop():
        return handoff.make(Move.GO_ON)
    if request and request.is_open:
        return False

    staged = staging.read(Path(handoff.path), settings.FLEET_SNAPSHOT_BYTES)
    is_written = staged is not None and handoff.nonce.encode() in staged.content
    if not is_written and agent.standing_stop():
        why = "A limit or an API error cut the turn short. The handoff goes on when the agent does."
        return handoff.hold(STOPPED, why)
    asked_at = max(handoff.asked_at, (request and request.entered_at) or handoff.asked_at)
    turn_is_over = agent.reported_end is not None and agent.reported_end > asked_at
    lies_finished = staged and is_written and staged.age > QUIET_SECONDS
    if not turn_is_over and not (lies_finished and agent.state == PaneState.READY):
        return False
    try:
        verify.submit(handoff, staged, handoff.path)
    except verify.Refused as refusal:
        if isinstance(refusal.__cause__, OperationalError):  # no fault of the agent's: try again
            raise refusal.__cause__ from None
        if not turn_is_over:  # it may yet mend the file
            return False
        return verify.refuse(handoff, refusal, prompt=True)
    except verify.NonceSpent:
        pass  # it was cancelled meanwhile, or a snapshot came by another door
    return True


def start_action(handoff: Handoff) -> bool:
    agent, command = handoff.agent, handoff.send
    if command and (command.entered_at or command.state == Send.State.DELIVERED):
        return handoff.make(Move.ACT)
    if not command:
        assert handoff.snapshot
        grounding.ground(handoff.snapshot)
    if not is_running(agent, handoff.binding_id):
        return settling.end_as_exited(handoff)
    if safety.is_stale(handoff):
        return settling.ask_again(handoff)
    running_work = safety.obstacle(handoff)
    if running_work:
        return handoff.hold("running-work", running_work)
    if command:
        return handoff.follow_send() or handoff.go_on_after("running-work")
    if handoff.kind == Action.TRANSFER:
        return process.pane_is_free(handoff) and handoff.make(Move.LEAVE_TO_TRANSFER)

    write_files(Briefing(agent))  # now, so that it is there whatever goes down in the action
    if not handoff.kind.keeps_process:
        return process.pane_is_free(handoff) and handoff.make(Move.ACT)
    text = agent.terminal.commands[handoff.action]
    return workflows.queue(handoff, Move.QUEUE_COMMAND, agent, text)


def act(handoff: Handoff) -> bool:
    """Replace the process, or wait until a hook or the screen says how the command ended."""
    if not handoff.kind.keeps_process:
        return process.replace_process(handoff)
    agent, command = handoff.agent, handoff.send
    assert command
    if not is_running(agent, handoff.binding_id):
        return settling.end_as_exited(handoff)
    if handoff.end_evidence:
        return record_end(handoff, command, handoff.end_evidence)
    outcome = None
    if command.entered_at:
        before = agent.terminal.read(Screen(command.capture))
        after = panes.look(command.binding).reading
        outcome = agent.terminal.outcome(handoff.action, before, after)
    if not outcome:
        return handoff.follow_send()
    succeeded, line = outcome
    if succeeded:
        return record_end(handoff, command, line)
    command.move(Send.State.DELIVERED, detail="The runtime answered the command.")
    return handoff.halt("action-failed", f"The {handoff.action} failed: {line}")


@transaction.atomic
def record_end(handoff: Handoff, command: Send, evidence: str) -> bool:
    if not handoff.make(Move.RESUME, detail=evidence, end_evidence=evidence, send=None):
        return False
    command.move(Send.State.DELIVERED, detail=evidence)
    composing.start_session(handoff.agent, handoff.action, handoff.verified_at)
    return True


def resume(handoff: Handoff) -> bool:
    agent, prompt = handoff.agent, handoff.send
    if prompt and prompt.state == Send.State.DELIVERED:
        return handoff.make(Move.FINISH)
    if not is_running(agent, prompt.binding_id if prompt else agent.binding_id):
        return settling.end_as_exited(handoff)
    if prompt:
        return handoff.follow_send()
    is_for_a_transfer = handoff.kind == Action.WAKE and Transfer.objects.live().filter(wake=handoff)
    if is_for_a_transfer or holdings.why_not_resumed(agent):
        return handoff.make(Move.LEAVE_TO_TRANSFER)

    briefing = Briefing(agent)
    is_hooked = prompts.hooks_were_heard(handoff)
    is_current = briefing.just_probed and handoff.kind.rules.keeps_summary and is_hooked
    if not is_current:
        briefing = prepare_briefing(agent)
    if not is_hooked and handoff.kind.keeps_process:
        receipts.record_if_first(briefing, receipts.Way.FILE, text_of_the_file(briefing))
    text = prompts.resuming(handoff, briefing.path, briefing.standing)
    return workflows.queue(handoff, Move.QUEUE_PROMPT, agent, text)


STEPS: dict[str, Callable[[Handoff], bool]] = {
    State.REQUESTED: await_snapshot,
    State.VERIFIED: start_action,
    State.ACTING: act,
    State.RESUMING: resume,
}
