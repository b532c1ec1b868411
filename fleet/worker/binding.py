"""Tying an agent to a process in a pane: one that runs already, or one that we start."""

import fcntl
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


def describe(agent_id: int) -> None:
    """Read what the server needs to know about a worktree, and make `.fleet/` in it."""
    agent = Agent.objects.get(pk=agent_id)
    staging.prepare(agent.worktree)
    agent.change(repository=git.repository(Path(agent.worktree)))
    for read in extensions.worktree_readers:
        read(agent)


def runtime_in(agent: Agent, pane: Pane) -> Process:
    runtime = agent.terminal
    if pane.flag("pane_dead") or not (found := processes.below(pane.pid, runtime)):
        running = pane.fields["pane_current_command"]
        detail = f"{runtime.label} does not run in pane {pane.id}; {running} does."
        raise Problem("wrong-runtime", detail, 409)
    process, argv = found
    if missing := " ".join(flag for flag in runtime.required_flags if flag not in argv):
        detail = f"Start {runtime.label} again with {missing}: {runtime.flags_reason}."
        raise Problem("flag-missing", detail, 409)
    return process


def carries_token(process: Process, agent: Agent) -> bool:
    with suppress(psutil.Error):
        secret = found.environ().get("FLEET_TOKEN", "") if (found := process.find()) else ""
        return agent.tokens.filter(digest=access.digest(secret), revoked_at=None).exists()
    return False


def bind(agent_id: int, socket_path: str, pane_id: str, claimed: str = "") -> None:
    """`claimed` is the process that a hook says it runs under, when no operator asked."""
    agent = agents.in_service(agents.everyone().get(pk=agent_id))
    if not (pane := Tmux(socket_path).look([pane_id]).get(pane_id)):
        raise Problem("no-such-pane", f"There is no pane {pane_id} on {socket_path}.", 404)
    process = runtime_in(agent, pane)
    current = agent.binding and panes.process_of(agent.binding)
    if claimed and current == process:
        return
    if claimed and (
        claimed != process.key or not carries_token(process, agent) or (current and current.find())
    ):
        raise Problem("not-its-pane", f"Pane {pane_id} does not hold {agent}'s process.", 403)
    with suppress(Problem):  # a missing worktree fails the handoff, with a clearer message
        describe(agent.pk)
    attach(agent, socket_path, pane, process)


def attach(
    agent: Agent, socket_path: str, pane: Pane, process: Process, token: Token | None = None
) -> None:
    identity = {"pane": pane.id, "pid": process.pid, "pid_started": process.started}
    identity |= {"server_pid": pane.server[0], "server_started": pane.server[1]}
    try:
        with transaction.atomic():
            binding = Binding.objects.filter(ended_at=None, **identity).first()
            if binding and binding.agent != agent:
                detail = f"Pane {pane.id} belongs to {binding.agent}. Retire that agent first."
                raise Problem("pane-taken", detail, 409)
            if not binding:
                agents.unbind(agent, "The agent was bound to another process.")
                socket, _ = Socket.objects.update_or_create(
                    host=agent.host,
                    path=socket_path,
                    defaults={"seen_at": clock.now(), "error": ""},
                )
                binding = agent.bindings.create(socket=socket, runtime=agent.runtime, **identity)
                agent.change(binding=binding, socket=socket, asleep=False)
            if token:
                token.change(binding=binding)
            _, secret = access.mint(agent, binding)
    except IntegrityError as error:
        raise Problem("bind-raced", "Another bind got there first. Look again.", 409) from error
    known_as = {"agent": agent.name, "worktree": agent.worktree}
    server = {"url": settings.FLEET_URL, "hook_seconds": settings.FLEET_HOOK_MILLISECONDS / 1000}
    local.write_identity(process.key, token=secret, **known_as, **server)
    panes.record(binding, panes.interpret(binding, pane))
    dispatch.nudge(agent)


def launch(agent_id: int, socket_path: str, tag: str = "launch") -> None:
    """Start the agent's launch command. A second call with the same tag adopts the first's pane."""
    with (settings.FLEET_HOME / f".launch-{agent_id}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # against this host's other workers
        start(agents.everyone().get(pk=agent_id), socket_path, tag)


def dead_pane(agent: Agent, socket_path: str) -> str:
    """The pane of the agent's last process, if nothing runs there. Whoever watches it stays put."""
    last = agent.bindings.filter(socket__path=socket_path).order_by("pk").last()
    for _ in polls(2) if last else ():
        assert last
        pane = panes.look(last).pane
        if not pane or pane.pid != last.pid:
            break
        if pane.flag("pane_dead"):
            return pane.id
    return ""


def start(agent: Agent, socket_path: str, tag: str) -> None:
    if agent.binding and panes.process_of(agent.binding).find():
        raise Problem("already-running", f"{agent} is running. Use: fleet attach {agent}", 409)
    argv, runtime = agent.launch_commands[agent.runtime], agent.terminal
    if not shutil.which(argv[0], path=agent.launch_env.get("PATH")):
        detail = f"{argv[0]} is not on the PATH on {agent.host}. Install it, then launch again."
        raise Problem("program-missing", detail, 409)
    describe(agent.pk)
    if not install.is_installed(runtime, None):
        skills = [skill for provide in extensions.skills for skill in provide()]
        install.install(runtime, Path(agent.worktree), skills)
    socket_path = socket_path or str(settings.FLEET_HOME / "tmux.sock")
    tmux, tag, token = Tmux(socket_path, timeout=10), f"{agent.name}:{tag}", None
    if not (pane_id := tmux.tagged(tag)):
        token, secret = access.mint(agent)
        ours = {"FLEET_URL": settings.FLEET_URL, "FLEET_HOME": str(settings.FLEET_HOME)}
        env = agent.launch_env | ours | {"FLEET_TOKEN": secret}
        reuse = dead_pane(agent, socket_path)
        pane_id = tmux.start(agent.name, agent.worktree, argv, env, tag, reuse)
    for _ in polls(START_SECONDS):
        pane = tmux.look([pane_id]).get(pane_id)
        if not pane or pane.flag("pane_dead"):
            break
        if processes.below(pane.pid, runtime):
            attach(agent, socket_path, pane, runtime_in(agent, pane), token)
            return
    if token:
        token.change(revoked_at=clock.now())
    said = " ".join(pane.screen().filled()[-4:]) if pane else ""
    raise Problem("launch-failed", f"{runtime.label} did not start. {said}".strip(), 409)


def examine(agent_id: int) -> tuple[str, str]:
    """A problem with the agent's hooks, and its mend."""
    agent = agents.everyone().get(pk=agent_id)
    runtime, hooked = agent.terminal, agent.binding and agent.binding.hooked
    if hooked:
        return "", ""
    if not any(install.is_installed(runtime, where) for where in (Path(agent.worktree), None)):
        mend = f"fleet install {runtime.name} --project {agent.worktree}, then restart the runtime"
        return "Its hooks are not installed.", mend
    if agent.prompted_at:
        mend = f"Restart {runtime.label}, and accept the hooks if it asks."
        return "It has taken prompts, but no hook has reported.", mend
    return "", ""
