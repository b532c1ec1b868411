"""Giving a worktree our hooks, on trial: they go again if no agent comes of it."""

import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fleet import install
from fleet.agents import binding
from fleet.errors import Problem
from fleet.install import ledger, uninstall
from fleet.install.skills import all_skills
from fleet.models import Agent

logger = logging.getLogger(__name__)


@contextmanager
def on_trial(agent: Agent, env: Mapping[str, str]) -> Iterator[None]:
    """`env` has the variables by which the agent's runtime finds its settings."""
    runtime = agent.terminal
    worktree = Path(agent.worktree)
    had_staging = os.path.lexists(worktree / ".fleet")
    was_recorded = ledger.file_of(runtime, worktree).exists()
    had_hooks = was_recorded or install.is_installed(runtime, worktree)
    try:
        binding.describe(agent)
        install.prepare(runtime, worktree, all_skills(), env)
        yield
    except Exception:
        neighbours = Agent.objects.filter(host=agent.host, worktree=agent.worktree)
        bound = neighbours.exclude(binding=None)  # one may have come meanwhile
        if not had_hooks and not bound.filter(runtime=agent.runtime).exists():
            remove_hooks(agent)
        if not had_staging and not bound.exists():
            shutil.rmtree(worktree / ".fleet", ignore_errors=True)
        raise


def remove_hooks(agent: Agent) -> None:
    """The failure that led here is the one to report."""
    try:
        uninstall.uninstall(agent.terminal, Path(agent.worktree), all_skills())
    except (Problem, OSError) as error:
        logger.warning("Hooks may be left in %s: %s", agent.worktree, error)
