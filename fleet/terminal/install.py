"""Merging our hooks and skills into a runtime's settings, and taking them out again."""

import json
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fleet.errors import Problem
from fleet.home import home, write_file
from fleet.repo import git
from fleet.terminal import hook_script, runtimes
from fleet.terminal.runtime import Json, Runtime, Skill

OURS = re.compile(r"fleet'? hook ")
SHARED_STATUS = re.compile(r"^.*?fleet'? hook .* status-tee \| \( (.*) \)$", re.DOTALL)


def hook_command(runtime: Runtime) -> str:
    """It names the state folder because an adopted agent's environment may not."""
    return shlex.join([hook_script.program(), "hook", str(home()), runtime.name])


def is_ours(command: str) -> bool:
    """Whether a command in the settings runs `hook_command`, as any version wrote it."""
    return bool(OURS.search(command))


def settings_path(runtime: Runtime, project: Path | None) -> Path:
    return project / runtime.settings_file if project else Path.home() / runtime.user_settings_file


def read_settings(path: Path) -> Json:
    try:
        settings = json.loads(path.read_text(encoding="utf-8-sig").strip() or "{}")
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise Problem("settings-unreadable", f"{path} is not JSON ({error}). Mend it.") from error
    if not isinstance(settings, dict):
        raise Problem("settings-unreadable", f"{path} must hold a JSON object. Mend it.")
    return settings


def is_installed(runtime: Runtime, project: Path | None) -> bool:
    return is_ours(json.dumps(read_settings(settings_path(runtime, project)).get("hooks")))


def merged(theirs: Any, ours: Any) -> Any:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs | {k: merged(theirs[k], v) if k in theirs else v for k, v in ours.items()}
    if isinstance(theirs, list) and isinstance(ours, list):
        return theirs + [item for item in ours if item not in theirs]
    raise Problem("settings-unreadable", f"The settings hold {theirs!r} where hooks belong.")


def without_ours(value: Any) -> Any:
    """`value` less our entries, and less the containers that held nothing else."""
    if isinstance(value, str):
        return None if any(each.is_our_rule(value) for each in runtimes.every()) else value
    if isinstance(value, list):
        items = [kept for item in value if (kept := without_ours(item)) is not None or item is None]
        return items if items or not value else None
    if not isinstance(value, dict):
        return value
    if shared := SHARED_STATUS.match(command := str(value.get("command"))):
        return value | {"command": shared[1]}
    if is_ours(command):
        return None
    pairs = {
        k: kept for k, v in value.items() if (kept := without_ours(v)) is not None or v is None
    }
    return pairs if pairs or not value else None


def their_status_line(runtime: Runtime, project: Path | None, own: Json) -> Json | None:
    """The user's status line, from whichever settings file would give it."""
    others = [project / runtime.user_settings_file, settings_path(runtime, None)] if project else []
    for settings in (own, *map(read_settings, others)):
        if isinstance(line := without_ours(settings.get(runtime.status_line_key)), dict):
            return line
    return None


def install(
    runtime: Runtime, project: Path | None, skills: Iterable[Skill], share_status: bool = False
) -> list[str]:
    """Install for a project, or for the user. Returns what the user should be told."""
    path = settings_path(runtime, project)
    if project and not project.is_dir():
        raise Problem("no-such-folder", f"{project} is not a folder.")
    if project and git.is_tracked(project, runtime.settings_file):
        raise Problem(
            "settings-tracked",
            f"{path} is tracked by git, and hooks name paths of this machine. "
            f"Install for your user instead: fleet install {runtime.name}",
        )
    before, command = read_settings(path), hook_command(runtime)
    theirs, ours = without_ours(before) or {}, runtime.settings(command)
    notes = [f"Installed hooks and skills for {runtime.label} in {path}."]
    if runtime.status_line_key in ours and (line := their_status_line(runtime, project, theirs)):
        del ours[runtime.status_line_key]
        if share_status or "status-tee" in str(before.get(runtime.status_line_key)):
            piped = f"{command} status-tee | ( {line.get('command')} )"
            theirs[runtime.status_line_key] = line | {"command": piped}
        else:
            notes.append(
                "Your status line is untouched, so context use will read unknown. "
                "To let both of us read its figures, add --share-status-line."
            )
    save(path, merged(theirs, ours), before)
    files = dict(map(runtime.skill_file, skills))
    for name, text in files.items():
        write_file((project or Path.home()) / name, text, 0o644)
    if project:
        git.exclude(project, runtime.name, [runtime.settings_file, *files])
    return notes


def uninstall(runtime: Runtime, project: Path | None, skills: Iterable[Skill]) -> None:
    path, root = settings_path(runtime, project), project or Path.home()
    before = read_settings(path)
    leftovers = [root / runtime.skill_file(skill)[0] for skill in skills]
    if theirs := without_ours(before):
        save(path, theirs, before)
    elif before:
        leftovers.append(path)
    for file in leftovers:
        file.unlink(missing_ok=True)
        with suppress(OSError):  # a folder that holds anything else stays
            for folder in file.relative_to(root).parents[:-1]:
                (root / folder).rmdir()
    if project:
        git.exclude(project, runtime.name, [])


def save(path: Path, settings: Json, before: Json) -> None:
    if settings != before:
        mode = path.stat().st_mode & 0o777 if path.exists() else 0o644
        write_file(path.resolve(), json.dumps(settings, indent=2, ensure_ascii=False) + "\n", mode)
