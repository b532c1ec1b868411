"""Adding, binding, launching and retiring agents, as the web process sees it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import NamedTuple

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from fleet import access, clock, jobs
from fleet.access import Caller, revocation, teams
from fleet.agents import turns
from fleet.errors import Problem
from fleet.models import Agent, Send, Worker
from fleet.prepared import prepared
from fleet.terminal import runtimes
from fleet.terminal.screen import PaneState


def everyone() -> QuerySet[Agent]:
    return Agent.objects.select_related("binding", "socket", "session").order_by("name")


def awake_in_tmux() -> QuerySet[Agent]:
    return everyone().filter(retired_at=None, asleep=False).exclude(runtime=runtimes.MANUAL)


@prepared
def named(name: str) -> QuerySet[Agent]:
    return everyone().filter(name=name)


def find(name: str) -> Agent:
    agent = named.first(name)
    if not agent:
        raise Problem("no-such-agent", f"There is no agent {name!r}. See `fleet agent list`.", 404)
    return agent


def acted_for(caller: Caller, name: str | None) -> Agent:
    """The agent named, or else the caller. An agent may name only itself."""
    agent = find(name) if name else caller.as_agent()
    caller.may_act_for(agent)
    return agent


def overseen_by(caller: Caller, name: str | None) -> Agent:
    """The agent named, or else the caller. A lead may also name one of its team."""
    agent = find(name) if name else caller.as_agent()
    caller.may_oversee(agent)
    return agent


def in_service(agent: Agent) -> Agent:
    if agent.retired_at:
        raise Problem("agent-retired", f"{agent} is retired.", 409)
    return agent


def refuse_if_asleep(agent: Agent) -> None:
    if agent.asleep:
        raise Problem("agent-asleep", f"{agent} is asleep. Use: fleet wake {agent}", 409)


def absolute(path: str, what: str) -> str:
    if not path.startswith("/") or re.search(r"[\x00-\x1f\x7f]", path):
        raise Problem("bad-path", f"The {what} must be an absolute path on the agent's host.")
    return str(PurePosixPath(path))


class Description(NamedTuple):
    name: str
    runtime: str
    worktree: str = ""
    host: str = ""
    coordinator: str = ""
    role: str = ""


def add(caller: Caller, given: Description) -> tuple[Agent, str]:
    agent, secret = register(caller, given)
    if agent.worktree:
        # A host that is away reads it when it is back.
        job = jobs.Describe(agent.pk)
        if Worker.alive().filter(host=agent.host).exists():
            job.start_and_wait(agent.host, wait=2)
        else:
            job.start(agent.host)
    return find(given.name), secret


def checked(given: Description) -> Description:
    access.check_name(given.name)
    known = [*runtimes.with_terminal(), runtimes.MANUAL]
    if given.runtime not in known:
        raise Problem("unknown-runtime", f"Use one of these runtimes: {', '.join(known)}.")
    if given.coordinator:
        teams.check_coordinator(given.coordinator, of=given.name)
    worktree = given.worktree
    if worktree or given.runtime != runtimes.MANUAL:
        worktree = absolute(worktree, "worktree")
    return given._replace(worktree=worktree, host=given.host or settings.FLEET_HOST)


def register(caller: Caller, given: Description) -> tuple[Agent, str]:
    fields = checked(given)._asdict()
    name = given.name
    taken = Problem("name-taken", f"There is already an agent {name!r}. Pick another name.", 409)
    # Names are also file names. An imported agent has never had a token, and may be taken over.
    if Agent.objects.filter(name__iexact=name).exclude(name=name, tokens=None).exists():
        raise taken
    try:
        with transaction.atomic():
            agent, _ = Agent.objects.update_or_create(name=name, retired_at=None, defaults=fields)
            if agent.tokens.exists():
                raise taken
            agent.open_session("start")
            caller.audit("add agent", name, given.runtime)
            _, secret = access.mint(agent)
    except IntegrityError as error:
        raise taken from error
    return agent, secret


@contextmanager
def on_trial(caller: Caller, given: Description) -> Iterator[Agent]:
    """The very same agent, if its process has ended. Else a new one, which a refusal undoes."""
    given = checked(given)
    same = everyone().filter(
        name=given.name, runtime=given.runtime, worktree=given.worktree, host=given.host
    )
    known = same.filter(retired_at=None).exclude(tokens=None).first()
    if known and not known.has_live_pane:
        yield known
        return
    was_imported = Agent.objects.filter(name=given.name).exists()
    agent, _ = register(caller, given)
    try:
        yield agent
    except Problem as refusal:
        if refusal.code != "outcome-unknown":  # else its process may yet start
            withdraw(caller, find(agent.name), refusal, was_imported)
        raise


@transaction.atomic
def withdraw(caller: Caller, agent: Agent, why: Problem, keep_history: bool) -> None:
    """Free the name of an agent that never ran."""
    if agent.binding:  # the worker was only slow
        return
    caller.audit("withdraw agent", agent, why.code)
    agent.close_session()
    agent.change(session=None)
    if keep_history:
        agent.tokens.all().delete()
    else:
        agent.delete()


def check_pane(pane: str) -> None:
    if not re.fullmatch(r"%[0-9]{1,9}", pane):
        detail = "Name the pane by its id, such as %3. Inside it, `echo $TMUX_PANE` prints that."
        raise Problem("bad-pane", detail)


def bind(caller: Caller, agent: Agent, socket_path: str, pane: str) -> Agent:
    if in_service(agent).is_manual:
        raise Problem("manual-agent", f"{agent} runs outside tmux, so it has no pane to bind.")
    check_pane(pane)
    path = absolute(socket_path, "socket")
    jobs.Bind(agent.pk, path, pane).ask(agent.host, path, wait=15)
    caller.audit("bind", agent, f"{path} {pane}")
    return find(agent.name)


def move(caller: Caller, agent: Agent, folder: str) -> Agent:
    path = absolute(folder, "worktree")
    if not in_service(agent).worktree:
        raise Problem("manual-agent", f"{agent} was added with no worktree.")
    jobs.Move(agent.pk, path).ask(agent.host, agent.socket_path, wait=15)
    caller.audit("move agent", agent, f"{agent.worktree} to {path}")
    return find(agent.name)


def after_a_move(agent: Agent) -> str:
    """What a person is told."""
    said = f"The worktree of {agent} is now {agent.worktree}."
    if agent.has_live_pane:
        return (
            f"{said} Its runtime may still use the old name: quit it, and `fleet revive {agent}`."
        )
    return f"{said} Bring it back with `fleet revive {agent}`." if agent.binding else said


def set_launch_command(
    caller: Caller, agent: Agent, runtime: str, argv: list[str], env: dict[str, str]
) -> None:
    """What a launch, a restart or a wake under `runtime` runs. No `argv` keeps the present one."""
    if not argv and runtime == agent.runtime and agent.launch_doubt:
        need_launch_command(agent, runtime)
    terminal = runtimes.get(runtime)
    for name in env:
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise Problem("bad-variable", f"{name!r} is no name for an environment variable.")
    command = argv or agent.launch_commands.get(runtime) or [terminal.program]
    commands = agent.launch_commands | {runtime: terminal.with_required_flags(command)}
    agent.change(launch_commands=commands, launch_env=agent.launch_env | env)
    if runtime == agent.runtime and (argv or not env):
        agent.change(command_given_at=clock.now(), launch_doubt="")
    caller.audit("set launch command", agent, command[0])


def need_launch_command(agent: Agent, runtime: str) -> None:
    if runtime in agent.launch_commands:
        return
    is_its_own = runtime == agent.runtime
    why = agent.launch_doubt if is_its_own else ""
    which = "" if is_its_own else f" --runtime {runtime}"
    mend = f"fleet agent command {agent}{which} -- PROGRAM ARGS"
    detail = f"{why} An operator must say how to start {agent}: `{mend}`."
    raise Problem("no-launch-command", detail.strip(), 409)


def launch(caller: Caller, agent: Agent, socket_path: str) -> Agent:
    need_launch_command(agent, agent.runtime)
    refuse_if_asleep(in_service(agent))
    path = absolute(socket_path, "socket") if socket_path else agent.socket_path
    jobs.Launch(agent.pk, path).ask(agent.host, path, wait=40)
    caller.audit("launch", agent)
    return find(agent.name)


@transaction.atomic
def unbind(agent: Agent, why: str) -> None:
    """End the binding. Sends that suit a successor wait for one, and the others fail."""
    agent.lock()
    binding = agent.bindings.filter(ended_at=None).first()
    if not binding:
        return
    turns.cut_off(agent, None if binding.is_over else clock.now())
    binding.change(ended_at=clock.now(), capture="")
    binding.tokens.filter(revoked_at=None).update(revoked_at=clock.now())
    agent.change(binding=None, background=[])
    for send in binding.sends.filter(state__in=Send.OPEN):
        if not send.suits_a_successor:
            fail_send(send, why)


def fail_send(send: Send, why: str) -> None:
    while send.is_open and not send.move(Send.State.FAILED, PaneState.GONE, why):
        send.refresh_from_db()


@transaction.atomic
def set_lead(caller: Caller, agent: Agent, is_lead: bool) -> None:
    if is_lead:
        in_service(agent)
        if lead := teams.lead_of(agent):  # a ring may have been stored before rings were refused
            teams.check_coordinator(lead.name, of=agent.name)
    if agent.change({"is_lead": not is_lead}, is_lead=is_lead):
        caller.audit("make lead" if is_lead else "end lead", agent)
        revocation.cancel_sends(agent)


@transaction.atomic
def set_coordinator(caller: Caller, agent: Agent, name: str) -> None:
    """The name is an agent's or a person's. An empty one leaves the agent in no team."""
    if name:
        access.check_name(name)
        teams.check_coordinator(name, of=agent.name)
    if name != in_service(agent).coordinator:
        former_lead = teams.lead_of(agent)
        agent.change(coordinator=name)
        caller.audit("set coordinator", agent, name or "none")
        if former_lead:
            revocation.cancel_sends(former_lead)
