"""Beginning a handoff. The worker of the agent's host moves it along."""

from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction

from fleet import agents, clock, dispatch, sends
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Role
from fleet.repo import staging
from fleet.terminal.text import one_line
from handoffs.archive import snapshots
from handoffs.briefing import composing
from handoffs.cycle.prompts import State, ask, new_nonce, withdraw_send
from handoffs.cycle.settling import end
from handoffs.formats import skills, structures
from handoffs.models import Handoff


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


@transaction.atomic
def wake(caller: Caller, agent: Agent, runtime: str = "") -> Handoff:
    """The second half of a sleep. It is a handoff too, so it has deadlines and can be retried."""
    if not agents.in_service(agent).asleep:
        raise Problem("not-asleep", f"{agent} is {agent.state}, not asleep.", 409)
    slept = agent.handoffs.filter(action="sleep", state=State.DONE).order_by("pk").last()
    runtime = runtime or (slept.next_runtime if slept else "")
    need_launch_command(agent, runtime)
    fields = {
        "snapshot": snapshots.latest(agent),
        "requested_by": caller.name,
        "next_runtime": runtime,
    }
    handoff = create(agent, action="wake", state=State.ACTING, stage=State.ACTING, **fields)
    caller.audit("wake", agent)
    if agent.is_manual:
        agent.change(asleep=False)
        composing.start_session(agent, "wake")
        handoff.move(State.DONE)
    dispatch.nudge(agent)
    return handoff


@transaction.atomic
def request_as(
    caller: Caller, agent: Agent, action: str, form: str = "standard", runtime: str = ""
) -> Handoff:
    """An agent begins its own handoff. A person requests one, and the agent is asked."""
    caller.may_act_for(agent)
    if runtime and caller.role != Role.OPERATOR:
        raise Problem("forbidden", "Only an operator chooses what is launched.", 403)
    if caller.agent:
        return begin_own(agent, action, form)
    handoff = request(caller.name, agent, action, form, runtime)
    caller.audit("request handoff", agent, action)
    return handoff
