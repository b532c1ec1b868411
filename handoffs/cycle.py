"""Beginning, retrying and ending handoffs. `steps` moves them along on the agent's host."""

import secrets
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet

from fleet import agents, clock, dispatch, sends
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Send
from fleet.models.sends import OWN_PROMPT
from fleet.repo import staging
from fleet.terminal.text import one_line
from handoffs import archive, briefing
from handoffs.formats import skills, structures
from handoffs.formats.compose import nonce_comment
from handoffs.models import Handoff
from handoffs.models.cycle import LIVE

State = Handoff.State
WAITING_FOR = {
    State.REQUESTED: "No valid snapshot has arrived.",
    State.VERIFIED: "The pane has not been free for the action.",
    State.ACTING: "Nothing shows that the action has ended.",
    State.RESUMING: "The resume prompt has not been delivered.",
}


def new_nonce() -> str:
    return secrets.token_hex(12)


def create(agent: Agent, **fields: Any) -> Handoff:
    try:
        with transaction.atomic():
            handoff = agent.handoffs.create(
                session=agent.session,
                nonce=new_nonce(),
                deadline=clock.after(settings.FLEET_HANDOFF_STEP_SECONDS),
                **fields,
            )
    except IntegrityError:
        live = Handoff.live(agent)
        number = live.pk if live else "ID"
        detail = f"{agent} is already in a handoff. To drop it: fleet handoff cancel {number}"
        raise Problem("handoff-live", detail, 409, id=number) from None
    agent.change(notice=f"{handoff.action} {handoff.state}")
    return handoff


def begin(
    agent: Agent, action: str, form: str = "standard", runtime: str = "", **fields: Any
) -> Handoff:
    """Fails before anything is written if the action could not be carried out."""
    if action not in skills.ACTIONS:
        raise Problem("unknown-action", f"Use one of these actions: {', '.join(skills.ACTIONS)}.")
    structures.form(form)
    if agents.in_service(agent).asleep or not (agent.is_manual or agent.has_live_pane):
        raise sends.no_pane(agent)
    if runtime and action not in ("restart", "sleep"):
        raise Problem("needs-restart", "Only a restart or a sleep can change the runtime.")
    if action == "restart" or runtime:
        need_launch_command(agent, runtime)
    path = str(staging.staged_path(agent.worktree, agent.name)) if agent.worktree else ""
    fields |= {"path": path, "binding": agent.binding, "next_runtime": runtime}
    return create(agent, action=action, form=form, **fields)


def need_launch_command(agent: Agent, runtime: str) -> None:
    runtime = runtime or agent.runtime
    if not agent.is_manual and runtime not in agent.launch_commands:
        mend = f"fleet agent command {agent} --runtime {runtime} -- PROGRAM ARGS"
        raise Problem(
            "no-launch-command", f"An operator must say how to start {agent}: {mend}", 409
        )


@transaction.atomic
def begin_own(agent: Agent, action: str, form: str = "standard", rejoin: bool = False) -> Handoff:
    """An agent that was asked to hand off, and then begins by itself, joins the same handoff."""
    live = Handoff.live(agent)
    if live and live.stage == State.REQUESTED:
        if live.state == State.HELD or (rejoin and live.action != action):
            end(live, State.CANCELLED, "superseded", "The agent began another handoff.")
        elif live.action == action and (rejoin or live.requested_by):
            withdraw_send(live, "The agent began by itself.")
            live.proceed(State.REQUESTED, send=None, asked_at=clock.now())
            return live
    return begin(agent, action, form, requested_by="its skill" if rejoin else "")


@transaction.atomic
def request(
    by: str, agent: Agent, action: str, form: str = "standard", runtime: str = "", **fields: Any
) -> Handoff:
    handoff = begin(agent, action, form, runtime, requested_by=by, **fields)
    ask(handoff, f"{one_line(by)} requests a {action} handoff.")
    return handoff


def asking(handoff: Handoff, why: str) -> str:
    where = f"to {handoff.path}" if handoff.path else f"and post it to handoff {handoff.pk}"
    skill = f"fleet-{handoff.action}{'-extended' * (handoff.form == 'extended')}"
    return (
        f"{OWN_PROMPT} {why} Write your {handoff.form} snapshot {where}, as the {skill} skill "
        f"describes, with {nonce_comment(handoff.nonce)} as its last line. Then end your turn."
    )


def ask(handoff: Handoff, why: str, **values: Any) -> bool:
    """Prompt the agent for a snapshot. A manual agent's person reads the same words in `next`."""
    with transaction.atomic():
        withdraw_send(handoff, "A newer request replaces it.")
        if not handoff.proceed(State.REQUESTED, asked_at=clock.now(), send=None, **values):
            transaction.set_rollback(True)
            return False
        if not handoff.agent.is_manual:
            handoff.change(send=sends.enqueue(handoff.agent, asking(handoff, why), "fleet", True))
    return True


def ask_afresh(handoff: Handoff, why: str, **values: Any) -> bool:
    """A nonce is good for one snapshot. The one it replaces stays in the archive."""
    old = handoff.snapshot
    values |= {"nonce": new_nonce(), "snapshot": None, "refusals": 0, "causes": []}
    moved = ask(handoff, why, binding=handoff.agent.binding, end_evidence="", **values)
    if moved and old:
        old.change({"state": "kept"}, state="superseded")
    return moved


def withdraw_send(handoff: Handoff, why: str) -> None:
    while handoff.send_id and (send := Send.objects.get(pk=handoff.send_id)).is_open:
        send.move(Send.State.CANCELLED, "handoff", why)


def next_step(handoff: Handoff) -> str:
    """What the person beside a manual agent should do."""
    if not handoff.agent.is_manual:
        return ""
    if handoff.state == State.REQUESTED:
        return f"Tell the agent: {asking(handoff, 'It is time to hand off.')}"
    resume = (
        "tell the agent: Run `fleet brief` (or GET /api/v1/briefing) and follow its resume plan."
    )
    actions = {
        "compact": f"Type /compact, wait for it to finish, then {resume}",
        "clear": f"Type /clear, then {resume}",
        "restart": f"Quit the agent, start it again, then {resume}",
        "sleep": f"Quit the agent. Later, run `fleet wake {handoff.agent}`.",
        "wake": f"Start the agent, then {resume}",
    }
    return actions[handoff.action] if handoff.state == State.DONE else ""


@transaction.atomic
def end(handoff: Handoff, state: str, reason: str, detail: str) -> bool:
    finish = handoff.announce if state == State.FAILED else handoff.move
    if moved := finish(state, reason=reason, detail=detail):
        withdraw_send(handoff, detail)
        dispatch.nudge(handoff.agent)
    return moved


def cancel(caller: Caller, handoff: Handoff) -> None:
    """Cancelling a failed handoff takes it off the console."""
    caller.may_act_for(handoff.agent)
    if not handoff.change({"state": State.FAILED}, state=State.CANCELLED):
        while not end(handoff, State.CANCELLED, "cancelled", f"{caller.name} cancelled it."):
            handoff.refresh_from_db()
            if not handoff.is_live:
                raise Problem("handoff-over", f"Handoff {handoff.pk} is {handoff.state}.", 409)
    caller.audit("cancel handoff", handoff.agent, f"handoff {handoff.pk}")


def cancel_for_retirement(agent: Agent) -> None:
    if live := Handoff.live(agent):
        end(live, State.CANCELLED, "retired", "The agent was retired.")


@transaction.atomic
def retry(caller: Caller, handoff: Handoff) -> None:
    caller.may_act_for(handoff.agent)
    send, agent = handoff.send, handoff.agent
    if handoff.state != State.HELD:
        raise Problem("not-held", f"Handoff {handoff.pk} is {handoff.state}, not held.", 409)
    if send and send.is_open and send.typed:
        raise Problem("send-stuck", f"Settle send {send.pk} first: its text was typed.", 409)
    if handoff.stage == State.REQUESTED or handoff.reason == "stale":
        ask_afresh(handoff, f"{one_line(caller.name)} asks again for a handoff.", reasks=0)
    elif handoff.stage == State.ACTING and handoff.action in ("compact", "clear"):
        withdraw_send(handoff, "The handoff was retried.")
        handoff.proceed(State.VERIFIED, send=None, end_evidence="")
    else:
        handoff.proceed(handoff.stage, send=send if send and send.is_open else None)
    caller.audit("retry handoff", agent, f"handoff {handoff.pk}")
    dispatch.nudge(agent)


@transaction.atomic
def wake(caller: Caller, agent: Agent, runtime: str = "") -> Handoff:
    """The second half of a sleep. It is a handoff too, so it has deadlines and can be retried."""
    if not agents.in_service(agent).asleep:
        raise Problem("not-asleep", f"{agent} is {agent.state}, not asleep.", 409)
    slept = agent.handoffs.filter(action="sleep", state=State.DONE).order_by("pk").last()
    runtime = runtime or (slept.next_runtime if slept else "")
    need_launch_command(agent, runtime)
    fields = {
        "snapshot": archive.latest(agent),
        "requested_by": caller.name,
        "next_runtime": runtime,
    }
    handoff = create(agent, action="wake", state=State.ACTING, stage=State.ACTING, **fields)
    caller.audit("wake", agent)
    if agent.is_manual:
        agent.change(asleep=False)
        briefing.start_session(agent, "wake")
        handoff.move(State.DONE)
    dispatch.nudge(agent)
    return handoff


def enforce_deadlines() -> None:
    moving = Handoff.objects.filter(state__in=[s for s in LIVE if s != State.HELD])
    for handoff in moving.filter(deadline__lt=clock.now()):
        why = handoff.agent.trouble or WAITING_FOR[State(handoff.stage)]
        handoff.hold("deadline", f"It has been {handoff.stage} for too long. {why}")


def needing_a_person() -> QuerySet[Handoff]:
    """A handoff that waits for a stuck send is shown as that send."""
    rows = Handoff.objects.filter(Q(state=State.HELD) | Q(state=State.FAILED))
    return rows.exclude(reason="send-held").select_related("agent").order_by("pk")
