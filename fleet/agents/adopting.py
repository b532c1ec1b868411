"""The host's part in adoption: searching its tmux servers, and taking on what runs there."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.models import Q

from fleet import agents, install
from fleet.agents import binding, hook_evidence, protection
from fleet.agents.adoption import Candidate, Survey
from fleet.dispatch import polls
from fleet.errors import Problem
from fleet.install import installed
from fleet.install.skills import all_skills
from fleet.models import Agent, Binding
from fleet.presence import here
from fleet.terminal import discovery, processes, recipes, surroundings
from fleet.terminal.discovery import Sighting
from fleet.terminal.processes import ChildrenOf
from fleet.terminal.recipes import Recipe
from fleet.terminal.runtime import Conversation
from fleet.terminal.tmux import TmuxError

SERVERS_AT_ONCE = 16  # so that the time limits of frozen ones do not add up
LOADS_WITHIN = 8  # seconds


def search(socket: str = "", folder: str = "", current: str = "") -> dict[str, Any]:
    if not folder:  # nobody asked from a terminal, so the worker's own stands in
        folder = surroundings.socket_folder()
        current = current or surroundings.own_socket()
    paths = [socket]
    if not socket:
        paths = [current, *(each.path for each in here.sockets()), *discovery.sockets_in(folder)]
    servers: dict[str, str] = {}  # each once, under the first of its paths
    for path in filter(None, paths):
        servers.setdefault(os.path.realpath(path), path)
    with ThreadPoolExecutor(SERVERS_AT_ONCE) as pool:
        searches = {path: pool.submit(discovery.on_socket, path) for path in servers.values()}
    found = Survey(items=[], troubles=[])
    children_of = processes.census()
    for path, done in searches.items():
        try:
            candidates = (candidate_from(seen, children_of) for seen in done.result())
            found.items += filter(None, candidates)
        except TmuxError as error:
            found.troubles.append(f"{path}: {error.detail}")
    return found.model_dump()


def candidate_from(seen: Sighting, children_of: ChildrenOf) -> Candidate | None:
    recipe = Recipe.of(seen.process, seen.runtime, seen.server_pid)
    if not recipe:
        return None
    # A binding is made to the outermost process of its runtime, and a sighting is of the same.
    live = Binding.objects.filter(ended_at=None, socket__host=settings.FLEET_HOST)
    bound = live.filter(pid=seen.process.pid, pid_started=seen.process.started).first()
    process = seen.process.find()
    conversation = (
        processes.conversation_of(process, seen.runtime, children_of) if process else None
    )
    agent = bound.agent if bound else earlier_agent_in(seen, conversation)
    command, doubt = recipe.command, recipe.doubt
    if bound:
        command = bound.agent.launch_commands.get(bound.runtime, [])
        doubt = bound.agent.launch_doubt
    missing_flags = seen.runtime.missing_flags(seen.argv)
    has_hooks = (
        seen.runtime.loads_new_hooks or bool(bound and bound.hooked) or started_with_hooks(seen)
    )
    return Candidate(
        name=agent.name if agent else "",
        adopted=bound is not None,
        runtime=seen.runtime.name,
        worktree=agent.worktree if agent else as_text(seen.folder),
        socket=seen.socket,
        pane=seen.pane,
        session=seen.session,
        window=seen.window,
        command=[as_text(word) for word in command],
        doubt=as_text(doubt),
        withheld_flags=recipes.withheld_flags(command),
        missing_flags=missing_flags,
        needs_restart=bool(missing_flags) or not has_hooks,
        is_resumable=conversation is not None,
    )


def as_text(name: str) -> str:
    """A name that is not UTF-8 cannot be stored. That fails its own adoption, and no other."""
    return os.fsencode(name).decode(errors="replace")


def earlier_agent_in(seen: Sighting, conversation: Conversation | None) -> Agent | None:
    """The agent that was started again in the same folder, and the same pane or conversation."""
    is_the_same = Q(binding__pane=seen.pane, binding__server_pid=seen.server_pid)
    if conversation:
        is_the_same |= Q(binding__conversation=conversation.id)
    before = agents.everyone().filter(
        is_the_same, host=settings.FLEET_HOST, runtime=seen.runtime.name
    )
    for agent in before:
        if os.path.realpath(agent.worktree) == seen.folder and not binding.is_running(agent):
            return agent
    return None


def started_with_hooks(seen: Sighting) -> bool:
    """In doubt this advises a restart."""
    with suppress(Problem, OSError):  # installing will say what is wrong
        found = installed.read(
            seen.runtime, Path(seen.folder), seen.argv, seen.process.environment()
        )
        written = map(hook_evidence.written_at, found.with_our_hooks)
        return any(hook_evidence.started_before(seen.process, each) is False for each in written)
    return False


def adopt(agent_id: int, socket_path: str, pane_id: str) -> None:
    agent = agents.everyone().get(pk=agent_id)
    pane = binding.pane_at(socket_path, pane_id)
    process = binding.runtime_in(agent, pane)
    env = process.environment() or binding.env_of(agent)
    projects = (None, Path(agent.worktree))
    had_hooks = any(install.is_installed(agent.terminal, each, env) for each in projects)
    with binding.hooks_on_trial(agent, env):
        binding.take_on(agent, socket_path, pane, process)
    if agent.terminal.loads_new_hooks and not had_hooks:
        await_hooks(agent)
    # The answer to an adoption says whether it is protected, so that cannot wait for its owner.
    for bound in agent.bindings.filter(ended_at=None, hooked=False):
        protection.judge_now(agent, bound)


def await_hooks(agent: Agent) -> None:
    """A prompt that came just after the adoption would pass no gate. Its status line reports first."""
    for _ in polls(LOADS_WITHIN):
        if not agent.bindings.filter(ended_at=None, heard={}).exists():
            return


def equip(socket_path: str, pane_id: str) -> None:
    for seen in discovery.on_socket(socket_path):
        if seen.pane == pane_id:
            install.prepare(
                seen.runtime, Path(seen.folder), all_skills(), seen.process.environment()
            )
