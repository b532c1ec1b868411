"""Examining agents on their own host, for `fleet doctor`. It asks nothing of tmux."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from fleet import agents, diagnosis
from fleet.agents import hook_evidence, panes
from fleet.agents.binding import env_of
from fleet.diagnosis import Finding, Topic
from fleet.errors import Problem
from fleet.home import home
from fleet.install import installed
from fleet.install.installed import Installed, missing_program
from fleet.models import Agent, Binding
from fleet.terminal.processes import UNREADABLE
from fleet.terminal.runtime import Event

Examiner = Callable[[Agent, Installed, Finding], list[Finding]]  # is given what its hooks showed
failed = partial(diagnosis.failed, Topic.HOOKS)


def examine_all(more: Examiner, agent_ids: list[int]) -> dict[str, list[Finding]]:
    """The findings for each agent, by name."""
    chosen = agents.everyone().filter(pk__in=agent_ids)
    return {agent.name: findings_for(agent, more) for agent in chosen}


def findings_for(agent: Agent, more: Examiner) -> list[Finding]:
    """One agent's unreadable files do not keep its neighbours from being examined."""
    if not agent.binding:
        return [diagnosis.unproven(Topic.HOOKS, "It has no process.", "Run `fleet doctor` again.")]
    try:
        settings = settings_of(agent, agent.binding)
        # Settings can show that hooks do not work. Only a hook's own report shows that they do.
        hooks = fault_in(settings) or hook_evidence.weigh(agent, agent.binding, settings)
        if diagnosis.works(hooks["verdict"]) and missing_hooks(settings):
            drawback = "None reports its end, so a quit may be taken for a crash."
            command = settings.command("install", settings.with_our_hooks[0].project)
            mend = f"Run `{command}`. {settings.runtime.accepting_hooks}"
            hooks = diagnosis.hint(Topic.HOOKS, f"{hooks['evidence']} {drawback}", mend)
        return [hooks, *more(agent, settings, hooks)]
    except (Problem, OSError) as error:
        cause = error.detail if isinstance(error, Problem) else str(error)
        mend = "Put that right, and run `fleet doctor` again."
        return [failed("Its settings cannot be read.", cause, mend)]


def settings_of(agent: Agent, binding: Binding) -> Installed:
    """The environment of the process itself says where an adopted agent keeps its settings."""
    argv: list[str] = []
    env = env_of(agent)
    process = panes.process_of(binding).find()
    if process:
        with suppress(*UNREADABLE):
            argv = process.cmdline()
            env = process.environ()
    return installed.read(agent.terminal, Path(agent.worktree), argv, env)


def fault_in(settings: Installed) -> Finding | None:
    """What an agent's settings show to be wrong with its hooks."""
    runtime = settings.runtime
    if not settings.with_our_hooks:
        for file in settings.files:
            if file.handlers:
                evidence = f"{file.path} names {file.handlers[0].home}, and ours is {home()}."
                mend = settings.command("install", file.project)
                return failed("Its hooks report to another FLEET_HOME.", evidence, mend)
        evidence = f"No settings file of {runtime.label} names them."
        return failed("Its hooks are not installed.", evidence, settings.install_command())

    if obstacle := runtime.hooks_turned_off(settings):
        return failed("Its hooks are turned off.", obstacle.evidence, obstacle.mend)

    for file in settings.with_our_hooks:
        for program in {handler.program for handler in file.handlers_for_here}:
            if gone := missing_program(program):
                evidence = f"{gone} is gone, or may not be run."
                mend = settings.command("install", file.project)
                return failed("Its hooks need a program that is missing.", evidence, mend)

    nearest, *farther = settings.with_our_hooks
    lacking = [hook for hook in missing_hooks(settings) if runtime.events[hook] != Event.END]
    if lacking:
        evidence = f"{nearest.path} lacks {', '.join(lacking)}."
        return failed("Some of its hooks are not installed.", evidence, settings.install_command())

    # Each event would count twice, and the second of two tool hooks finds an unlock spent.
    if farther and not runtime.merges_equal_hooks:
        evidence = f"Both {nearest.path} and {farther[0].path} name them."
        mend = settings.command("uninstall", nearest.project)
        return failed("Its hooks are installed twice, so each runs twice.", evidence, mend)
    return None


def missing_hooks(settings: Installed) -> list[str]:
    present = {handler.hook for file in settings.files for handler in file.handlers_for_here}
    return [hook for hook in settings.runtime.events if hook not in present]
