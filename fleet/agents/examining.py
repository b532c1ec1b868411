"""Examining agents on their own host, for `fleet doctor`. It asks nothing of tmux."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from fleet import agents, diagnosis
from fleet.agents import hook_evidence, hook_settings, panes
from fleet.agents.binding import env_of
from fleet.diagnosis import Finding, Topic
from fleet.errors import Problem
from fleet.install import installed
from fleet.install.installed import Installed
from fleet.models import Agent, Binding

Examiner = Callable[[Agent, Installed, Finding], list[Finding]]  # is given what its hooks showed


def examine_all(more: Examiner, agent_ids: list[int]) -> dict[str, list[Finding]]:
    """The findings for each agent, by name."""
    return {
        agent.name: findings_for(agent, more)
        for agent in agents.everyone().filter(pk__in=agent_ids)
    }


def findings_for(agent: Agent, more: Examiner) -> list[Finding]:
    """One agent's unreadable files do not keep its neighbours from being examined."""
    if not agent.binding:
        return [diagnosis.unproven(Topic.HOOKS, "It has no process.", "Run `fleet doctor` again.")]
    try:
        settings = settings_of(agent, agent.binding)
        hooks = examine_hooks(agent, agent.binding, settings)
        return [hooks, *more(agent, settings, hooks)]
    except (Problem, OSError) as error:
        cause = error.detail if isinstance(error, Problem) else str(error)
        mend = "Put that right, and run `fleet doctor` again."
        return [diagnosis.failed(Topic.HOOKS, "Its settings cannot be read.", cause, mend)]


def settings_of(agent: Agent, binding: Binding) -> Installed:
    """The environment of the process itself says where an adopted agent keeps its settings."""
    argv: list[str] = []
    env = env_of(agent)
    process = panes.process_of(binding).find()
    if process:
        with suppress(psutil.Error):
            argv = process.cmdline()
            env = process.environ()
    return installed.read(agent.terminal, Path(agent.worktree), argv, env)


def examine_hooks(agent: Agent, binding: Binding, settings: Installed) -> Finding:
    """Settings can show that hooks do not work. Only a hook's own report shows that they do."""
    fault = hook_settings.fault_in(settings)
    if fault:
        return fault
    evidence = hook_evidence.weigh(agent, binding, settings)
    if not diagnosis.works(evidence["verdict"]):
        return evidence
    return hook_settings.hint_for(settings, evidence["evidence"]) or evidence
