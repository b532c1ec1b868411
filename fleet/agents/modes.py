"""Following the mode that a person has chosen in a session, such as plan mode or read-only."""

import re

from fleet import clock
from fleet.agents import panes
from fleet.agents.panes import Sight
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Binding
from fleet.terminal import processes, runtimes
from fleet.terminal.processes import ChildrenOf
from fleet.terminal.runtime import Runtime
from fleet.terminal.screen import IDLE, PaneState


def note(binding: Binding, sight: Sight, children_of: ChildrenOf = processes.children) -> None:
    runtime = runtimes.get(binding.runtime)
    if not sight.screen or not runtime.mode_flags or sight.state == PaneState.OTHER_VIEW:
        return
    if not runtime.mode_file:
        store(binding, runtime.mode_shown(sight.screen))
    elif sight.state in IDLE:
        store(binding, written(binding, runtime, children_of) or runtime.mode_shown(sight.screen))


def note_last_words(agent: Agent, event: HookEvent) -> None:
    """Of a process that ended while no worker watched it, only its hooks can tell."""
    binding = agent.binding
    if binding and event.mode and not event.subagent and not panes.process_of(binding).is_alive():
        was_looked_at_since = binding.mode_at is not None and binding.mode_at > event.at
        if not was_looked_at_since and event.mode != binding.mode:
            binding.change(mode=event.mode, mode_at=event.at)


def store(binding: Binding, mode: str) -> None:
    """The first that is seen is the one that it started in, and no choice."""
    if mode and mode != binding.mode:
        binding.change(mode=mode, mode_at=clock.now() if binding.mode else binding.mode_at)


def written(
    binding: Binding, runtime: Runtime, children_of: ChildrenOf = processes.children
) -> str:
    """Hooks name its transcript. Without them, or since a clear, the process has it open."""
    running = panes.process_of(binding).find()
    if not running:
        return runtime.mode_written(binding.transcript_path)
    paths = list(processes.open_files(running, children_of))
    if binding.transcript_path in paths:
        return runtime.mode_written(binding.transcript_path)
    oldest = min((path for path in paths if re.search(runtime.mode_file, path)), default="")
    return runtime.mode_written(oldest)
