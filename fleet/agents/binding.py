"""Tying an agent to a process that runs in a pane."""

import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db import IntegrityError, transaction

from fleet import access, agents, clock, dispatch, install
from fleet.agents import modes, panes, recipes
from fleet.errors import Problem
from fleet.hooks import host_files
from fleet.install import ledger, uninstall
from fleet.install.skills import all_skills
from fleet.models import Agent, Binding, Revision, Socket, Token
from fleet.repo import staging
from fleet.terminal import machine, surroundings
from fleet.terminal.processes import Process
from fleet.terminal.runtime import AS_STARTED, UNKNOWN_MODE
from fleet.terminal.tmux import Pane

logger = logging.getLogger(__name__)


def describe(agent: Agent) -> None:
    """Read what the server needs to know about a worktree, and make `.fleet/` in it."""
    staging.prepare(agent.worktree)
    repository = machine.repository(Path(agent.worktree))
    if repository != agent.repository:
        agent.change(repository=repository)
        Revision.note(agent)  # other directives and gates bind it now


def pane_at(socket_path: str, pane_id: str) -> Pane:
    pane = machine.tmux(socket_path).look([pane_id]).get(pane_id)
    if not pane:
        raise Problem("no-such-pane", f"There is no pane {pane_id} on {socket_path}.", 404)
    return pane


def runtime_in(agent: Agent, pane: Pane) -> Process:
    runtime = agent.terminal
    found = None if pane.flag("pane_dead") else machine.runtime_below(pane.pid, runtime)
    if not found:
        running = pane.fields["pane_current_command"]
        detail = f"{runtime.label} does not run in pane {pane.id}; {running} does."
        raise Problem("wrong-runtime", detail, 409)
    process, argv = found
    missing = " ".join(runtime.missing_flags(argv))
    if missing:
        detail = f"Start {runtime.label} again with {missing}: {runtime.flags_reason}."
        raise Problem("flag-missing", detail, 409)
    return process


def is_running(agent: Agent) -> bool:
    return agent.binding is not None and panes.process_of(agent.binding).is_alive()


def refuse_if_running(agent: Agent) -> None:
    if is_running(agent):
        raise Problem("already-running", f"{agent} is running. Use: fleet attach {agent}", 409)


def bind(agent_id: int, socket_path: str, pane_id: str, claimed: str) -> None:
    """`claimed` is the process that a hook says it runs under, when no operator asked."""
    agent = agents.in_service(agents.everyone().get(pk=agent_id))
    pane = pane_at(socket_path, pane_id)
    process = runtime_in(agent, pane)
    if claimed and agent.binding and panes.process_of(agent.binding) == process:
        return
    if claimed:  # an agent may bind its own new process, once its last one has ended
        secret = process.environment().get("FLEET_TOKEN", "")
        carries_token = agent.tokens.filter(digest=access.digest(secret), revoked_at=None).exists()
        if claimed != process.key or not carries_token or is_running(agent):
            raise Problem("not-its-pane", f"Pane {pane_id} does not hold {agent}'s process.", 403)
    with suppress(Problem):  # a missing worktree fails the handoff, with a clearer message
        describe(agent)
    take_on(agent, socket_path, pane, process, by_operator=not claimed)


def take_on(
    agent: Agent, socket_path: str, pane: Pane, process: Process, by_operator: bool = True
) -> None:
    """Bind a process that we did not start. Only an operator decides what we run after it."""
    before = agent.bindings.order_by("pk").last()
    attach(agent, socket_path, pane, process, mode_unseen(agent))
    assert agent.binding
    is_given_ahead = not before and agent.runtime in agent.launch_commands
    is_new = agent.binding != before
    recipes.remember(agent, agent.binding, by_operator and is_new and not is_given_ahead)
    if not by_operator:
        owe_briefing(agent)
        recipe = recipes.kept(agent) if before else None
        if recipe and recipe.command != agent.launch_commands.get(agent.runtime, recipe.command):
            doubt = "Its last process was started with another command than its own."
            agent.change(launch_doubt=doubt)


def take_back(agent: Agent, socket_path: str, pane_id: str) -> None:
    """Bind a process that another program has started for it. Its next start is as before."""
    pane = pane_at(socket_path, pane_id)
    process = runtime_in(agent, pane)
    if recipe := recipes.kept(agent):
        recipes.keep(agent, recipe._replace(process=process.key))
    attach(agent, socket_path, pane, process, mode_unseen(agent))


def mode_unseen(agent: Agent) -> str:
    """It may have been put into any mode before we met it, unless a choice would be on file."""
    if not agent.terminal.mode_flags:
        return ""
    return AS_STARTED if agent.terminal.mode_file else UNKNOWN_MODE


def owe_briefing(agent: Agent) -> None:
    """A process that is bound late has started with no briefing. Its next hook carries one."""
    if agent.session and not agent.session.briefed and not agent.session.prompts:
        agent.change(briefing_owed=True)


def attach(
    agent: Agent,
    socket_path: str,
    pane: Pane,
    process: Process,
    mode: str,
    token: Token | None = None,
) -> None:
    """`mode` is the one that it is taken to be in, until a look says better."""
    try:
        with transaction.atomic():
            binding = binding_to(agent, socket_path, pane, process, mode)
            if token:
                token.change(binding=binding)
            _, secret = access.mint(agent, binding)
    except IntegrityError as error:
        raise Problem("bind-raced", "Another bind got there first. Look again.", 409) from error
    host_files.write_identity(
        process.key,
        token=secret,
        agent=agent.name,
        worktree=agent.worktree,
        url=settings.FLEET_URL,
        pane=surroundings.pane_key(binding.server_pid, pane.id),
    )
    sight = panes.interpret(binding, pane)
    panes.record(binding, sight)
    modes.note(binding, sight)
    dispatch.nudge(agent)


def share_conversation(agent: Agent) -> None:
    """A command in a sandbox cannot see the agent's process, but is told its conversation."""
    if agent.binding and agent.binding.conversation:
        revise_identity(agent.binding, conversation=agent.binding.conversation)


def revise_identity(binding: Binding, **facts: str) -> None:
    with suppress(FileNotFoundError):
        identity = json.loads(host_files.identity_file(binding.process_key).read_text())
        if identity | facts != identity:
            host_files.write_identity(binding.process_key, **identity | facts)


def binding_to(agent: Agent, socket_path: str, pane: Pane, process: Process, mode: str) -> Binding:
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
    binding = agent.bindings.create(
        socket=socket, runtime=agent.runtime, time_zone=process.time_zone(), mode=mode, **identity
    )
    agent.change(binding=binding, socket=socket, asleep=False)
    return binding


def env_of(agent: Agent) -> dict[str, str]:
    """As a launch gives it: the agent's own variables, over those of this worker."""
    return {**os.environ, **agent.launch_env}


@contextmanager
def hooks_on_trial(agent: Agent, env: Mapping[str, str]) -> Iterator[None]:
    """Give its worktree our hooks. They go again if no agent comes of it.

    `env` has the variables by which the agent's runtime finds its settings.
    """
    runtime = agent.terminal
    worktree = Path(agent.worktree)
    had_staging = os.path.lexists(worktree / ".fleet")
    was_recorded = ledger.file_of(runtime, worktree).exists()
    had_hooks = was_recorded or install.is_installed(runtime, worktree)
    try:
        describe(agent)
        install.prepare(runtime, worktree, all_skills(), env)
        yield
    except Exception:
        neighbours = Agent.objects.filter(host=agent.host, worktree=agent.worktree)
        bound = neighbours.exclude(binding=None)  # one may have come meanwhile
        if not had_hooks and not bound.filter(runtime=agent.runtime).exists():
            try:
                uninstall.uninstall(runtime, worktree, all_skills())
            except (Problem, OSError) as error:  # the first failure is the one to report
                logger.warning("Hooks may be left in %s: %s", agent.worktree, error)
        if not had_staging and not bound.exists():
            shutil.rmtree(worktree / ".fleet", ignore_errors=True)
        raise
