"""Adding, binding, launching and retiring agents, as the web process sees it."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from fleet import access, clock, dispatch, extensions
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Send, Worker
from fleet.terminal import runtimes


def everyone() -> QuerySet[Agent]:
    return Agent.objects.select_related("binding", "socket", "session").order_by("name")


def find(name: str) -> Agent:
    if agent := everyone().filter(name=name).first():
        return agent
    raise Problem("no-such-agent", f"There is no agent {name!r}. See `fleet agent list`.", 404)


def acted_for(caller: Caller, name: str | None) -> Agent:
    """The agent named, or else the caller. An agent may name only itself."""
    agent = find(name) if name else caller.as_agent()
    caller.may_act_for(agent)
    return agent


def in_service(agent: Agent) -> Agent:
    if agent.retired_at:
        raise Problem("agent-retired", f"{agent} is retired.", 409)
    return agent


def absolute(path: str, what: str) -> str:
    if not path.startswith("/") or re.search(r"[\x00-\x1f\x7f]", path):
        raise Problem("bad-path", f"The {what} must be an absolute path on the agent's host.")
    return str(PurePosixPath(path))


def add(
    caller: Caller,
    name: str,
    runtime: str,
    worktree: str = "",
    host: str = "",
    coordinator: str = "",
    role: str = "",
) -> tuple[Agent, str]:
    access.check_name(name)
    if runtime not in runtimes.NAMES:
        raise Problem("unknown-runtime", f"Use one of these runtimes: {', '.join(runtimes.NAMES)}.")
    if worktree or runtime != runtimes.MANUAL:
        worktree = absolute(worktree, "worktree")
    taken = Problem("name-taken", f"There is already an agent {name!r}. Pick another name.", 409)
    # Names are also file names. An imported agent has never had a token, and may be taken over.
    if Agent.objects.filter(name__iexact=name).exclude(name=name, tokens=None).exists():
        raise taken
    fields = {"runtime": runtime, "worktree": worktree, "coordinator": coordinator, "role": role}
    fields["host"] = host or settings.FLEET_HOST
    try:
        with transaction.atomic():
            agent, _ = Agent.objects.update_or_create(name=name, retired_at=None, defaults=fields)
            if agent.tokens.exists():
                raise taken
            agent.open_session("start")
            caller.audit("add agent", name, runtime)
            _, secret = access.mint(agent)
    except IntegrityError as error:
        raise taken from error
    if worktree:
        job = dispatch.start_job("describe", agent.host, "", 86400, agent_id=agent.pk)
        with suppress(Problem):  # a host that is away reads the worktree when it is back
            dispatch.result_of(job, 2 if Worker.alive().filter(host=agent.host).exists() else 0)
    return find(name), secret


def bind(caller: Caller, agent: Agent, socket_path: str, pane: str) -> Agent:
    if in_service(agent).is_manual:
        raise Problem("manual-agent", f"{agent} runs outside tmux, so it has no pane to bind.")
    if not re.fullmatch(r"%[0-9]{1,9}", pane):
        detail = "Name the pane by its id, such as %3. Inside it, `echo $TMUX_PANE` prints that."
        raise Problem("bad-pane", detail)
    path = absolute(socket_path, "socket")
    dispatch.ask("bind", agent.host, path, 15, agent_id=agent.pk, socket_path=path, pane_id=pane)
    caller.audit("bind", agent, f"{path} {pane}")
    return find(agent.name)


def set_launch_command(
    caller: Caller, agent: Agent, runtime: str, argv: list[str], env: dict[str, str]
) -> None:
    """What a launch, a restart or a wake under `runtime` runs."""
    terminal = runtimes.get(runtime)
    if bad := [name for name in env if not re.fullmatch(r"[A-Za-z_]\w*", name)]:
        raise Problem("bad-variable", f"{bad[0]!r} is no name for an environment variable.")
    program, *rest = argv or [terminal.program]
    argv = [program, *(flag for flag in terminal.required_flags if flag not in rest), *rest]
    commands = agent.launch_commands | {runtime: argv}
    agent.change(launch_commands=commands, launch_env=agent.launch_env | env)
    caller.audit("set launch command", agent, program)


def launch(caller: Caller, agent: Agent, socket_path: str) -> Agent:
    if agent.runtime not in agent.launch_commands:
        detail = f"First: fleet agent command {agent} -- PROGRAM ARGS"
        raise Problem("no-launch-command", detail, 409)
    if in_service(agent).asleep:
        raise Problem("agent-asleep", f"{agent} is asleep. Use: fleet wake {agent}", 409)
    path = socket_path or (agent.socket.path if agent.socket else "")
    path = path and absolute(path, "socket")
    dispatch.ask("launch", agent.host, path, 40, agent_id=agent.pk, socket_path=path)
    caller.audit("launch", agent)
    return find(agent.name)


@transaction.atomic
def unbind(agent: Agent, why: str) -> None:
    """End the binding. Sends that were meant for its process never reach another."""
    if not (binding := agent.bindings.filter(ended_at=None).first()):
        return
    binding.change(ended_at=clock.now(), capture="")
    binding.tokens.filter(revoked_at=None).update(revoked_at=clock.now())
    agent.change(binding=None, background=[])
    for send in binding.sends.filter(state__in=Send.OPEN):
        send.move(Send.State.FAILED, "gone", why)


@transaction.atomic
def retire(caller: Caller, agent: Agent) -> None:
    in_service(agent).change(retired_at=clock.now())
    for handler in extensions.retirements:
        handler(agent)
    unbind(agent, "The agent was retired.")
    agent.close_session()
    agent.tokens.filter(revoked_at=None).update(revoked_at=clock.now())
    caller.audit("retire", agent)
