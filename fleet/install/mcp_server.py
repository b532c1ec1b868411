"""Registering `fleet mcp` with a runtime, and taking it out again. `places` explains the arguments."""

import os
from collections.abc import Callable
from pathlib import Path

from fleet.errors import Problem
from fleet.home import fleet_program, home
from fleet.install import places
from fleet.repo import git
from fleet.terminal import settings_files
from fleet.terminal.payloads import as_list, as_object
from fleet.terminal.runtime import MCP_SERVER, Json, Runtime

AGENTS_ONLY = "--agents-of"  # every session of the runtime starts it, whether it is ours or not


def is_ours(entry: object) -> bool:
    """Not one of another FLEET_HOME, unless that is gone."""
    for words in map(as_list, as_object(entry).values()):
        if words[-2:-1] == [AGENTS_ONLY]:
            folder = Path(str(words[-1]))
            return not folder.is_dir() or folder.resolve() == home().resolve()
    return False


def file_of(runtime: Runtime, project: Path | None) -> Path:
    if project:
        return project / runtime.mcp_file
    is_moved = bool(os.environ.get(runtime.folder_variable))
    return places.path_of(runtime, None, runtime.user_mcp_file(is_moved))


def servers_in(runtime: Runtime, path: Path) -> Json:
    servers = settings_files.read(path, runtime.settings_allow_comments).get(runtime.mcp_key, {})
    if not isinstance(servers, dict):
        detail = f"In {path}, {runtime.mcp_key} must hold the servers by name. Mend it."
        raise Problem("settings-unreadable", detail)
    return servers


def check(runtime: Runtime, project: Path | None) -> None:
    """Refuse what `register` could not do, before anything is installed."""
    if not runtime.mcp_file:
        raise Problem("no-mcp", f"{runtime.label} runs no MCP servers. Leave out --mcp.")
    path = file_of(runtime, project)
    if project and git.is_tracked(project, runtime.mcp_file):
        raise Problem(
            "settings-tracked",
            f"{path} is tracked by git, and the server's entry names paths of this machine. "
            f"Install for your user instead: fleet install {runtime.name} --mcp",
        )
    present = servers_in(runtime, path).get(MCP_SERVER)
    if present and not is_ours(present):
        detail = f"{path} has another server named {MCP_SERVER}. Remove or rename it first."
        raise Problem("mcp-name-taken", detail)


def register(runtime: Runtime, project: Path | None) -> list[str]:
    """Returns what the user should be told."""
    check(runtime, project)
    path = file_of(runtime, project)
    # It names the state folder, since a runtime may give its servers none of our variables.
    entry = runtime.mcp_entry(fleet_program(), ["mcp", AGENTS_ONLY, str(home())])
    settings_files.set_entry(path, runtime.mcp_key, MCP_SERVER, entry)
    change_permissions(runtime, project, settings_files.merged)
    if project:
        git.exclude(project, f"{runtime.name}-mcp", [runtime.mcp_file])
    return [f"Registered the MCP server in {path}. A runtime that is running needs a restart."]


def unregister(runtime: Runtime, project: Path | None) -> list[str]:
    """A server that the user wrote in by hand stays, with whatever allows it."""
    if not runtime.mcp_file:
        return []
    path = file_of(runtime, project)
    if AGENTS_ONLY not in settings_files.text_of(path):  # then it need not even be readable
        return []
    if not is_ours(servers_in(runtime, path).get(MCP_SERVER)):
        return []
    settings_files.set_entry(path, runtime.mcp_key, MCP_SERVER, None)
    change_permissions(runtime, project, settings_files.unmerged)
    if project:
        git.exclude(project, f"{runtime.name}-mcp", [])
    return [f"Removed the MCP server from {path}."]


def change_permissions(
    runtime: Runtime, project: Path | None, change: Callable[[Json, Json], Json]
) -> None:
    path = places.settings_path(runtime, project)
    before = places.settings_in(runtime, path)
    ours = runtime.mcp_permissions(for_project=bool(project))
    settings_files.save(path, change(before, ours), before)
