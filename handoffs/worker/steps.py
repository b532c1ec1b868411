"""Moving a handoff along, in the worker of the agent's host.

Each step reads the row, does what is due and records it, so any step can be run again after a
crash. It returns whether it moved anything.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from fleet import agents, sends
from fleet.errors import Problem
from fleet.models import Agent, Send
from fleet.models.sends import OWN_PROMPT
from fleet.repo import staging
from fleet.terminal import local
from fleet.terminal.screen import PaneState, Screen
from fleet.worker import binding, delivery, panes
from handoffs.briefing import composing, grounding
from handoffs.briefing.composing import Briefing
from handoffs.cycle import prompts, settling, verify
from handoffs.cycle.safety import TYPED_ACTIONS, activity, is_stale, obstacle
from handoffs.cycle.verify import Refused
from handoffs.models import Handoff
from handoffs.models.cycle import LIVE
from handoffs.worker.briefing_files import prepare_briefing, write_briefing

State = Handoff.State
MOST_REASKS = 2
QUIET_SECONDS = 3  # with no end of turn reported, a file must lie this long before it is taken


def agents_with_work() -> "QuerySet[Any, Any]":
    return Handoff.objects.filter(state__in=LIVE, halted=False).values("agent")


def attend(agent: Agent) -> bool:
    handoff = Handoff.live(agent)
    if not handoff or handoff.halted or agent.is_manual:
        if agent.binding and agent.session and (agent.session.prompts or not agent.binding.hooked):
            local.remove_parts(agent.binding.process_key)  # its hooks have had their turn
        return False
    try:
        return STEPS[handoff.stage](handoff)
    except (Problem, OSError) as error:
        return handoff.hold(getattr(error, "code", "host-error"), str(error), halt=True)


def follow_send(handoff: Handoff, send: Send) -> bool:
    """A handoff is held for as long as its send is, and halts if that ends undelivered."""
    said = f"Send {send.pk} is {send.state}: {send.reason}. {send.detail}"
    if send.state in Send.STUCK:
        return handoff.hold("send-held", said)
    if not send.is_open and send.state != Send.State.DELIVERED:
        return handoff.hold(f"send-{send.state}", said, halt=True)
    return handoff.reason in ("send-held", "running-work") and handoff.proceed(handoff.stage)


def lost_process(handoff: Handoff) -> bool:
    """Whether the process that wrote, or was to write, the snapshot has ended."""
    own = handoff.binding
    return not own or handoff.agent.binding_id != own.pk or not panes.process_of(own).find()


def fail(handoff: Handoff) -> bool:
    kept = "Its snapshot is archived." if handoff.snapshot_id else "It had written no snapshot."
    return settling.end(handoff, State.FAILED, "exited", f"The agent's process has ended. {kept}")


def await_snapshot(handoff: Handoff) -> bool:
    agent, send = handoff.agent, handoff.send
    if lost_process(handoff):
        return fail(handoff)
    staging.prepare(agent.worktree)
    if send and (follow_send(handoff, send) or send.is_open):
        return not send.is_open
    done, asked = activity(agent), send.entered_at if send and send.entered_at else handoff.asked_at
    asked = max(asked, handoff.asked_at)
    ended = done.turn_ended is not None and done.turn_ended > asked
    staged = staging.read(Path(handoff.path), settings.FLEET_SNAPSHOT_BYTES)
    lying = staged and staged.age > QUIET_SECONDS and handoff.nonce.encode() in staged.content
    if not ended and not (lying and agent.state == PaneState.READY):
        return False
    try:
        verify.submit(handoff, staged, done, handoff.path)
    except Refused as refusal:
        return ended and verify.refuse(handoff, refusal, prompt=True)
    return True


def reask(handoff: Handoff) -> bool:
    send, why = handoff.send, "The agent went on working after its snapshot."
    if send and send.is_open and send.typed:
        return follow_send(handoff, send)
    if handoff.reasks >= MOST_REASKS:
        prompts.withdraw_send(handoff, why)
        return handoff.hold("stale", why, halt=True)
    told = "You went on working after your snapshot, so it is stale."
    return prompts.ask_afresh(handoff, told, reasks=handoff.reasks + 1)


def start_action(handoff: Handoff) -> bool:
    agent, send = handoff.agent, handoff.send
    assert handoff.snapshot
    if send and (send.entered_at or send.state == Send.State.DELIVERED):
        return handoff.proceed(State.ACTING)
    grounding.ground(handoff.snapshot)
    if lost_process(handoff):
        return fail(handoff)
    if is_stale(handoff):
        return reask(handoff)
    if why := obstacle(handoff):
        return handoff.hold("running-work", why)
    if send:
        return follow_send(handoff, send)
    write_briefing(agent)  # now, so that it is there even if the server goes down in the action
    if handoff.action not in TYPED_ACTIONS:
        return pane_is_free(handoff) and handoff.proceed(State.ACTING)
    return attach_send(handoff, State.VERIFIED, agent.terminal.commands[handoff.action])


@transaction.atomic
def attach_send(handoff: Handoff, stage: str, text: str) -> bool:
    if moved := handoff.proceed(stage):
        handoff.change(send=sends.enqueue(handoff.agent, text, "fleet", urgent=True))
    return moved


def pane_is_free(handoff: Handoff) -> bool:
    """Ending a process would also lose a draft, or cut a turn short."""
    sight = delivery.settled_sight(handoff.agent)
    if sight.state not in (PaneState.READY, PaneState.BUSY):
        handoff.hold(sight.state, sight.explanation)
    return sight.state == PaneState.READY


def act(handoff: Handoff) -> bool:
    return await_end(handoff) if handoff.action in TYPED_ACTIONS else replace_process(handoff)


def await_end(handoff: Handoff) -> bool:
    agent, send = handoff.agent, handoff.send
    assert send
    if lost_process(handoff):
        return fail(handoff)
    if not (evidence := handoff.end_evidence):
        before, after = agent.terminal.read(Screen(send.capture)), panes.look(send.binding).reading
        outcome = send.entered_at and agent.terminal.outcome(handoff.action, before, after)
        if not outcome:
            return follow_send(handoff, send)
        succeeded, evidence = outcome
        if not succeeded:
            send.move(Send.State.DELIVERED, detail="The runtime answered the command.")
            return handoff.hold("action-failed", f"The {handoff.action} failed: {evidence}", True)
    with transaction.atomic():
        send.move(Send.State.DELIVERED, detail=evidence)
        if moved := handoff.proceed(State.RESUMING, end_evidence=evidence, send=None):
            composing.start_session(agent, handoff.action, handoff.verified_at)
    return moved


def replace_process(handoff: Handoff) -> bool:
    agent, old = handoff.agent, handoff.binding
    if old and (process := panes.process_of(old)).find():
        free = pane_is_free(handoff)
        handoff.agent = agent = agents.everyone().get(pk=agent.pk)
        if is_stale(handoff):
            return reask(handoff)
        if not free:
            return False
        if not process.stop():
            return handoff.hold("still-running", f"Process {old.pid} does not end.", halt=True)
    if old:
        local.forget(old.process_key)
    if not handoff.end_evidence:
        return retire_process(handoff)
    if not agent.has_live_pane:
        prepare_briefing(agent)
        try:
            binding.launch(agent.pk, agent.socket.path if agent.socket else "", f"{handoff.pk}")
        except Problem as problem:
            if problem.code != "already-running":
                raise
        write_briefing(agents.everyone().get(pk=agent.pk))  # for the hooks of the new process
    return handoff.proceed(State.RESUMING)


@transaction.atomic
def retire_process(handoff: Handoff) -> bool:
    """Record that the old process is gone. Sends that waited for it end here."""
    agent, old = handoff.agent, handoff.binding
    evidence = f"Process {old.pid} has ended." if old else "The agent was asleep."
    if not handoff.move(
        State.DONE if handoff.action == "sleep" else State.ACTING, end_evidence=evidence
    ):
        return False
    if old and agent.binding_id == old.pk:
        agents.unbind(agent, f"Its process was ended by a {handoff.action}.")
    if handoff.action == "sleep":
        agent.change(asleep=True)
        agent.close_session()
    else:
        agent.change(runtime=handoff.next_runtime or agent.runtime)
        composing.start_session(agent, handoff.action)
    return True


def resume(handoff: Handoff) -> bool:
    agent, send = handoff.agent, handoff.send
    if send:
        delivered = send.state == Send.State.DELIVERED
        return handoff.move(State.DONE) if delivered else follow_send(handoff, send)
    text = Briefing(agent)
    if not (text.just_probed and text.cause in composing.LIGHT):
        prepare_briefing(agent)
    news = composing.OPENINGS[handoff.action].split(". ")[0]
    prompt = (
        f"{OWN_PROMPT} {news}. Your briefing is in your context; if you cannot see all of it, "
        f"read {text.path} first. Note what changed, then follow the resume plan."
    )
    return attach_send(handoff, State.RESUMING, prompt)


STEPS: dict[str, Callable[[Handoff], bool]] = {
    State.REQUESTED: await_snapshot,
    State.VERIFIED: start_action,
    State.ACTING: act,
    State.RESUMING: resume,
}
