"""Beginning a handoff. The worker of the agent's host moves it along."""

from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from fleet import agents, clock, sends
from fleet.access import Caller, lead_prompts
from fleet.errors import Problem
from fleet.models import Agent, Role
from fleet.repo import staging
from fleet.terminal.screen import PaneState
from fleet.text import one_line
from handoffs import snapshots
from handoffs.actions import Action
from handoffs.briefing import composing
from handoffs.cycle import prompts, settling
from handoffs.formats import structures
from handoffs.models import Handoff
from handoffs.models.cycle import Move, State


def create(agent: Agent, **fields: Any) -> Handoff:
    handoff = Handoff(agent=agent, session=agent.session, nonce=prompts.new_nonce(), **fields)
    try:
        with transaction.atomic():
            handoff.begin(by=handoff.requested_by or agent.name)
    except IntegrityError:
        raise already_in_a_handoff(agent) from None
    return handoff


def already_in_a_handoff(agent: Agent) -> Problem:
    live = Handoff.live(agent)
    number = live.pk if live else "ID"
    detail = f"{agent} is already in a handoff. To drop it: fleet handoff cancel {number}"
    return Problem("handoff-live", detail, 409, id=number)


def begin(
    agent: Agent, action: str, form: str = "standard", runtime: str = "", **fields: Any
) -> Handoff:
    return open_for(agent, Action.requested_as(action), form, runtime, **fields)


def open_for(
    agent: Agent, kind: Action, form: str = "standard", runtime: str = "", **fields: Any
) -> Handoff:
    """Fails before anything is written if the action could not be carried out."""
    structures.form(form)
    agents.in_service(agent)
    if not can_be_asked(agent):
        raise sends.no_pane(agent)
    if not kind.keeps_process:
        need_launch_command(agent, runtime)
    elif runtime:
        raise Problem("needs-restart", "Only a restart or a sleep can change the runtime.")
    path = staging.staged_path(agent.worktree, agent.name) if agent.worktree else ""
    return create(
        agent,
        action=kind.value,
        form=form,
        path=str(path),
        binding=agent.binding,
        next_runtime=runtime,
        **fields,
    )


def need_launch_command(agent: Agent, runtime: str) -> None:
    """We end no process that we could not start again."""
    if not agent.is_manual:
        agents.need_launch_command(agent, runtime or agent.runtime)


@transaction.atomic
def begin_own(agent: Agent, action: str, form: str = "standard", rejoin: bool = False) -> Handoff:
    """An agent that was asked to hand off, and then begins by itself, joins the same handoff.

    With `rejoin` it began through its skill, which a person may well invoke twice.
    """
    live = Handoff.live(agent)
    if live and live.stage == State.REQUESTED and live.kind != Action.TRANSFER:
        same_action = live.action == action
        if live.state == State.HELD or (rejoin and not same_action):
            settling.end(live, Move.CANCEL, "superseded", "The agent began another handoff.")
        elif same_action and (rejoin or live.requested_by):
            agent.lock()
            live.withdraw_send("The agent began by itself.")
            if not live.make(Move.ASK, by=agent.name, send=None, asked_at=clock.now()):
                raise already_in_a_handoff(agent)
            return live
    return begin(agent, action, form, requested_by="its skill" if rejoin else "")


@transaction.atomic
def request(
    by: str, agent: Agent, action: str, form: str = "standard", runtime: str = "", **fields: Any
) -> Handoff:
    handoff = begin(agent, action, form, runtime, requested_by=by, **fields)
    prompts.ask(handoff, f"{one_line(by)} requests a {action} handoff.")
    return handoff


@transaction.atomic
def request_as(
    caller: Caller, agent: Agent, action: str, form: str = "standard", runtime: str = ""
) -> Handoff:
    """An agent begins its own handoff. A person or its lead requests one, and it is asked."""
    caller.may_oversee(agent)
    if runtime and caller.role != Role.OPERATOR:
        raise Problem("forbidden", "Only an operator chooses what is launched.", 403)
    if caller.agent == agent:
        return begin_own(agent, action, form)
    if caller.agent:
        lead_prompts.count(caller.agent, agent)
    handoff = request(caller.name, agent, action, form, runtime)
    caller.audit("request handoff", agent, action)
    return handoff


def can_be_asked(agent: Agent) -> bool:
    """Whether there is anyone to write a snapshot."""
    if agent.retired_at or agent.asleep:
        return False
    return agent.is_manual or agent.has_live_pane


def running_agents() -> QuerySet[Agent]:
    bound = agents.everyone().exclude(binding=None)
    return bound.exclude(binding__state__in=[PaneState.EXITED, PaneState.GONE])


def sleeping_agents() -> QuerySet[Agent]:
    return agents.everyone().filter(asleep=True, retired_at=None)


@transaction.atomic
def put_to_sleep(caller: Caller, agent: Agent) -> Handoff:
    handoff = request(caller.name, agent, Action.SLEEP)
    caller.audit("sleep", agent)
    return handoff


def runtime_to_wake_under(agent: Agent) -> str:
    last_sleep = agent.handoffs.filter(action=Action.SLEEP, state=State.DONE).order_by("pk").last()
    return last_sleep.next_runtime if last_sleep else ""


@transaction.atomic
def wake(caller: Caller, agent: Agent, runtime: str = "") -> Handoff:
    """The second half of a sleep. It is a handoff too, so it has deadlines and can be retried."""
    agents.in_service(agent)
    if not agent.asleep:
        raise Problem("not-asleep", f"{agent} is {agent.state}, not asleep.", 409)
    runtime = runtime or runtime_to_wake_under(agent)
    need_launch_command(agent, runtime)
    handoff = create(
        agent,
        action=Action.WAKE.value,
        state=State.ACTING,
        stage=State.ACTING,
        snapshot=snapshots.latest(agent),
        requested_by=caller.name,
        next_runtime=runtime,
    )
    caller.audit("wake", agent)
    if agent.is_manual:
        agent.change(asleep=False)
        composing.start_session(agent, Action.WAKE)
        handoff.make(Move.LEAVE_TO_PERSON)
    return handoff
