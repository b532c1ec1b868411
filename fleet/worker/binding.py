"""Tying an agent to a process in a pane: one that runs already, or one that we start."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

import psutil
from django.conf import settings
from django.db import IntegrityError, transaction

from fleet import access, agents, clock, dispatch, extensions
from fleet.errors import Problem
from fleet.models import Agent, Binding, Socket, Token
from fleet.repo import git, staging
from fleet.terminal import install, local, processes
from fleet.terminal.processes import Process
from fleet.terminal.tmux import Pane, Tmux
from fleet.worker import panes
from fleet.worker.delivery import polls

START_SECONDS = 20


class LaunchFailed(Problem):
    def __init__(self, detail: str) -> None:
        super().__init__("launch-failed", detail, 409)


def describe(agent_id: int) -> None:
    """Read what the server needs to know about a worktree, and make `.fleet/` in it."""
    agent = Agent.objects.get(pk=agent_id)
    staging.prepare(agent.worktree)
    agent.change(repository=git.repository(Path(agent.worktree)))
    for read in extensions.worktree_readers:
        read(agent)


def runtime_in(agent: Agent, pane: Pane) -> Process:
    runtime = agent.terminal
    found = None if pane.flag("pane_dead") else processes.below(pane.pid, runtime)
    if not found:
        running = pane.fields["pane_current_command"]
        detail = f"{runtime.label} does not run in pane {pane.id}; {running} does."
        raise Problem("wrong-runtime", detail, 409)
    process, argv = found
    missing = " ".join(flag for flag in runtime.required_flags if flag not in argv)
    if missing:
        detail = f"Start {runtime.label} again with {missing}: {runtime.flags_reason}."
        raise Problem("flag-missing", detail, 409)
    return process


def carries_token(process: Process, agent: Agent) -> bool:
    running = process.find()
    if not running:
        return False
    try:
        secret = running.environ().get("FLEET_TOKEN", "")
    except psutil.Error:
        return False
    return agent.tokens.filter(digest=access.digest(secret), revoked_at=None).exists()


def is_running(agent: Agent) -> bool:
    return agent.binding is not None and panes.process_of(agent.binding).find() is not None


def bind(agent_id: int, socket_path: str, pane_id: str, claimed: str = "") -> None:
    """`claimed` is the process that a hook says it runs under, when no operator asked."""
    agent = agents.in_service(agents.everyone().get(pk=agent_id))
    pane = Tmux(socket_path).look([pane_id]).get(pane_id)
    if not pane:
        raise Problem("no-such-pane", f"There is no pane {pane_id} on {socket_path}.", 404)
    process = runtime_in(agent, pane)
    if claimed and agent.binding and panes.process_of(agent.binding) == process:
        return
    if claimed and not claim_holds(agent, process, claimed):
        raise Problem("not-its-pane", f"Pane {pane_id} does not hold {agent}'s process.", 403)
    with suppress(Problem):  # a missing worktree fails the handoff, with a clearer message
        describe(agent.pk)
    attach(agent, socket_path, pane, process)


def claim_holds(agent: Agent, process: Process, claimed: str) -> bool:
    """An agent may bind its own new process, once its last one has ended."""
    return claimed == process.key and carries_token(process, agent) and not is_running(agent)


def attach(
    agent: Agent, socket_path: str, pane: Pane, process: Process, token: Token | None = None
) -> None:
    try:
        with transaction.atomic():
            binding = binding_to(agent, socket_path, pane, process)
            if token:
                token.change(binding=binding)
            _, secret = access.mint(agent, binding)
    except IntegrityError as error:
        raise Problem("bind-raced", "Another bind got there first. Look again.", 409) from error
    local.write_identity(
        process.key,
        token=secret,
        agent=agent.name,
        worktree=agent.worktree,
        url=settings.FLEET_URL,
        hook_seconds=settings.FLEET_HOOK_MILLISECONDS / 1000,
    )
    panes.record(binding, panes.interpret(binding, pane))
    dispatch.nudge(agent)


def binding_to(agent: Agent, socket_path: str, pane: Pane, process: Process) -> Binding:
    """The agent's binding to this process. A new one ends the one that it had."""
    server_pid, server_started = pane.server
    identity = {
        "server_pid": server_pid,
        "server_started": server_started,
        "pane": pane.id,
        "pid": process.pid,
        "pid_started": process.started,
    }
    existing = Binding.objects.filter(ended_at=None, **identity).first()
    if existing and existing.agent != agent:
        detail = f"Pane {pane.id} belongs to {existing.agent}. Retire that agent first."
        raise Problem("pane-taken", detail, 409)
    if existing:
        return existing
    agents.unbind(agent, "The agent was bound to another process.")
    socket, _ = Socket.objects.update_or_create(
        host=agent.host, path=socket_path, defaults={"seen_at": clock.now(), "error": ""}
    )
    binding = agent.bindings.create(socket=socket, runtime=agent.runtime, **identity)
    agent.change(binding=binding, socket=socket, asleep=False)
    return binding


def launch(agent_id: int, socket_path: str, tag: str = "launch") -> None:
    """Start the agent's launch command. A second call with the same tag adopts the first's pane."""
    with (settings.FLEET_HOME / f".launch-{agent_id}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # against this host's other workers
        start(agents.everyone().get(pk=agent_id), socket_path, tag)


def env_of(agent: Agent) -> dict[str, str]:
    """As a launch gives it: the agent's own variables, over those of this worker."""
    return {**os.environ, **agent.launch_env}


def dead_pane(agent: Agent, socket_path: str) -> str:
    """The pane of the agent's last process, if nothing runs there. Whoever watches it stays put."""
    last = agent.bindings.filter(socket__path=socket_path).order_by("pk").last()
    if not last:
        return ""
    for _ in polls(2):
        pane = panes.look(last).pane
        if not pane or pane.pid != last.pid:
            break
        if pane.flag("pane_dead"):
            return pane.id
    return ""


def start(agent: Agent, socket_path: str, tag: str) -> None:
    if is_running(agent):
        raise Problem("already-running", f"{agent} is running. Use: fleet attach {agent}", 409)
    argv = agent.launch_commands[agent.runtime]
    if not shutil.which(argv[0], path=agent.launch_env.get("PATH")):
        detail = f"{argv[0]} is not on the PATH on {agent.host}. Install it, then launch again."
        raise Problem("program-missing", detail, 409)
    describe(agent.pk)
    install.prepare(agent.terminal, Path(agent.worktree), extensions.all_skills(), env_of(agent))

    socket_path = socket_path or str(settings.FLEET_HOME / "tmux.sock")
    tmux = Tmux(socket_path, timeout=10)
    tag = f"{agent.name}:{tag}"
    token = None
    pane_id = tmux.tagged(tag)
    if not pane_id:
        token, secret = access.mint(agent)
        env = environment_for(agent, secret)
        reuse = dead_pane(agent, socket_path)
        pane_id = tmux.start(agent.name, agent.worktree, argv, env, tag, reuse)
    try:
        pane = await_runtime(agent, tmux, pane_id)
    except LaunchFailed:
        if token:
            token.change(revoked_at=clock.now())
        raise
    attach(agent, socket_path, pane, runtime_in(agent, pane), token)


def environment_for(agent: Agent, secret: str) -> dict[str, str]:
    return {
        **agent.launch_env,
        "FLEET_URL": settings.FLEET_URL,
        "FLEET_HOME": str(settings.FLEET_HOME),
        "FLEET_TOKEN": secret,
        "FLEET_LAUNCHED": "1",  # its first hook waits until we have bound it
    }


def await_runtime(agent: Agent, tmux: Tmux, pane_id: str) -> Pane:
    for _ in polls(START_SECONDS):
        pane = tmux.look([pane_id]).get(pane_id)
        if not pane or pane.flag("pane_dead"):
            break
        if processes.below(pane.pid, agent.terminal):
            return pane
    last_words = " ".join(pane.screen().filled()[-4:]) if pane else ""
    raise LaunchFailed(f"{agent.terminal.label} did not start. {last_words}".strip())
