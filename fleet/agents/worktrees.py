"""An agent's worktree can change: its runtime enters another, or a person renames or removes it."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from django.conf import settings

from fleet import agents, clock
from fleet.agents import binding, panes, recipes
from fleet.errors import Problem
from fleet.models import Agent, AuditEntry, Binding, Episode, Revision
from fleet.terminal import machine
from fleet.terminal.processes import UNREADABLE
from fleet.terminal.recipes import inode_of
from fleet.text import is_storable

STARTS_IN = re.compile(r"--(chdir|cwd|workdir)")  # a wrapper's flag

last_seen: dict[int, tuple[int | None, str]] = {}  # by agent: its binding, and that one's folder


def folder_of_process(agent: Agent) -> str:
    """A `cd` in one of its commands does not change this."""
    process = panes.process_of(agent.binding).find() if agent.binding else None
    with suppress(*UNREADABLE):
        if process:
            return agent.terminal.working_folder(process.cmdline(), process.cwd())
    return ""


def follow(agent: Agent) -> bool:
    """True if its runtime has gone into another worktree of its repository, and so we have too."""
    folder = folder_of_process(agent)
    if not folder or last_seen.get(agent.pk) == (agent.binding_id, folder):
        return False
    recipe = recipes.kept(agent)
    if not recipe or not agent.binding or recipe.process != agent.binding.process_key:
        return False
    last_seen[agent.pk] = (agent.binding_id, folder)
    old = os.path.realpath(agent.worktree)
    # A runtime whose folder is renamed under it goes on using the old name.
    if folder in (recipe.folder, old) or inode_of(folder) in (0, recipe.inode):
        return False
    # In another repository, its own repository's gates would no longer bind it.
    if not is_storable(folder) or machine.repository(Path(folder)) != agent.repository:
        return False

    def from_there(command: list[str]) -> list[str]:
        """Its flags go on naming the files that they named."""
        words = []
        for before, word in pairwise(["", *command]):
            flag, value = re.findall(r"(?s)\A(--[\w-]+=|)(.*)", word)[0]
            if STARTS_IN.fullmatch(before) and word == old:
                value = folder
            elif re.search(r"[./]", value) and os.path.lexists(os.path.join(recipe.folder, value)):  # noqa: PTH118
                value = str(Path(recipe.folder, value))
            words.append(flag + value)
        return words

    AuditEntry.objects.create(who=agent.name, what="move agent", subject=agent.name, detail=folder)
    relocate(agent, folder, from_there)
    return True


def move(agent: Agent, folder: str) -> None:
    """A person says where its worktree is now. Whatever named the old place names the new."""
    if not Path(folder).is_dir():
        raise Problem("no-such-folder", f"{folder} is not a folder on {agent.host}.")
    at_work_in = folder_of_process(agent)
    if (
        at_work_in
        and inode_of(at_work_in)
        and not Path(at_work_in).is_relative_to(Path(folder).resolve())
    ):
        mend = f"Quit it, or: `fleet handoff request {agent} --action sleep`. Then move it."
        raise Problem("still-at-work", f"{agent} runs in {at_work_in}. {mend}", 409)
    names = "|".join(map(re.escape, {agent.worktree, os.path.realpath(agent.worktree)}))
    old = re.compile(rf"(?<![\w.-])({names})(?![\w.-])")

    def renamed(texts: list[str]) -> list[str]:
        return [old.sub(lambda _: folder, text) for text in texts]

    def in_values(env: dict[str, str]) -> dict[str, str]:
        return dict(zip(env, renamed(list(env.values())), strict=True))

    if Path(agent.worktree).is_dir():  # so what its flags name there, they name still
        relocate(agent, folder, lambda command: command)
    else:
        relocate(agent, folder, renamed)
        agent.change(launch_env=in_values(agent.launch_env))
        if recipe := recipes.kept(agent):
            recipes.keep(agent, recipe._replace(env=in_values(recipe.env)))
    waiting = agent.episodes.filter(kind__in=Episode.DOWN, resolved_at=None, is_hopeless=True)
    waiting.update(detail=f"Its worktree is now {folder}.")


def relocate(agent: Agent, folder: str, reworded: Callable[[list[str]], list[str]]) -> None:
    commands = {name: reworded(argv) for name, argv in agent.launch_commands.items()}
    agent.change(worktree=folder, worktree_lost_at=None, launch_commands=commands)
    Revision.note(agent)
    if recipe := recipes.kept(agent):
        moved = recipe._replace(folder=os.path.realpath(folder), inode=inode_of(folder))
        recipes.keep(agent, moved._replace(command=reworded(recipe.command), is_moved=True))
    if agent.binding:
        binding.revise_identity(agent.binding, worktree=folder)
    binding.describe(agent)


def check_all() -> None:
    """Nobody misses the worktree of an agent that never ran here, or that a person has quit."""
    here = agents.everyone().filter(host=settings.FLEET_HOST, retired_at=None).exclude(socket=None)
    for agent in here.defer("binding__capture"):
        was_quit = agent.binding is not None and agent.binding.ending == Binding.Ending.QUIT
        is_lost = not was_quit and not os.path.isdir(agent.worktree)  # noqa: PTH112
        if is_lost != bool(agent.worktree_lost_at):
            as_read = {"worktree": agent.worktree}
            agent.change(as_read, worktree_lost_at=clock.now() if is_lost else None)
