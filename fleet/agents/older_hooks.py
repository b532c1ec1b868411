"""Rewriting, once, the hook lines that start Python. Nothing else knows their form."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from fleet import install
from fleet.agents.binding import env_of
from fleet.errors import Problem
from fleet.home import home, write_file
from fleet.hooks import script
from fleet.install import hook_lines, installed, ledger, places, status_line
from fleet.install.installed import SettingsFile
from fleet.models import Agent
from fleet.terminal import runtimes
from fleet.terminal.settings_files import merged, save

logger = logging.getLogger(__name__)
WORD = r"(?:'[^']*'|\S)+"
PIPED_STATUS = re.compile(rf"{WORD} hook {WORD} \S+ status-tee \| \( (?P<theirs>.*) \)", re.DOTALL)


def rewrite_once() -> None:
    done = home() / "hooks" / "rewritten"
    if done.exists():
        return
    program = script.program()
    all_were_read = True
    for runtime_name, worktree, env in dict.fromkeys(places_with_hooks()):
        try:
            found = installed.read(runtimes.get(runtime_name), worktree, [], dict(env))
            for file in found.with_our_hooks:
                we_wrote_it = places.settings_path(file.runtime, file.project, found.env).resolve()
                is_older = any(handler.program != program for handler in file.handlers_for_here)
                if is_older and file.path == we_wrote_it:
                    rewrite(file)
        except (Problem, OSError) as error:
            logger.warning("The hooks for %s were not looked at: %s", worktree, error)
            all_were_read = False
    if all_were_read:
        write_file(done, "")


def places_with_hooks() -> Iterator[tuple[str, Path, tuple[tuple[str, str], ...]]]:
    """Each look also takes in the user's own settings."""
    ours = tuple(os.environ.items())
    for runtime in runtimes.every():
        yield runtime.name, home(), ours
        for entry in ledger.entries(runtime):
            yield runtime.name, Path(entry.project), ours
    here = Agent.objects.filter(host=settings.FLEET_HOST, runtime__in=runtimes.with_terminal())
    for agent in here:
        yield agent.runtime, Path(agent.worktree), tuple(env_of(agent).items())


def rewrite(file: SettingsFile) -> None:
    """Only the hooks and the status line. What an install allows stays as the user left it."""
    runtime = file.runtime
    ours = runtime.settings(hook_lines.command_for(runtime))
    hooks, status = runtime.hooks_key, runtime.status_line_key
    theirs = install.without_our_hooks({hooks: file.settings[hooks]}) or {}
    changed = merged(theirs, {hooks: ours[hooks]})

    line = file.settings.get(status)
    if line and status_line.is_usable(line):
        own = status_line.without_ours(PIPED_STATUS.sub(r"\g<theirs>", line["command"]))
        if own != line["command"]:
            shared = status_line.shared(ours[status], line | {"command": own})
            changed[status] = shared if own else ours[status]
    save(file.path, file.settings | changed, file.settings)
