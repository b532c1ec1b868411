"""Which tool calls do nothing but serve a handoff, and so leave its snapshot fresh.

In doubt a call is work: the worst that follows is that we ask for the snapshot again.
"""

import os
import re
from pathlib import PurePosixPath

from fleet.terminal.shell import Command

STAGING_FOLDER = ".fleet/restart"
# The `fleet` commands that an agent runs to hand off, or to record what must outlive its context
HANDOFF_STEPS = (
    "adepts refresh",
    "brief",
    "check",
    "directive add",
    "directive list",
    "directive retire",
    "handoff begin",
    "handoff commit",
    "handoff instructions",
    "handoff keep",
    "handoff show",
    "propose",
    "recall",
    "snapshot post",
    "snapshot template",
    "spool create",
    "state list",
    "state set",
    "todo add",
    "todo list",
    "todo set",
    "whoami",
)
# A runtime puts the server's name in front, and the user chooses that name.
MCP_TOOL = re.compile(
    r"(.*[_./])?(begin_handoff|submit_handoff|read_briefing)"
    r"|.*fleet.*[_./](search_archive|read_snapshot|(create|resume)_spool|list_spools|roster|who_knows)"
    r"|.*fleet.*[_./](recall|add_todo|(\w{1,20}_)?tasks?(_\w{1,20})?)"
)
HANDOFF_ROUTE = re.compile(r"(https?://[^/]+|\$\{?FLEET_URL\}?)/api/v1/handoffs\b")
CURL_SAVES = re.compile(r"-[a-zA-Z]*[oO]$|-[oO]|--output|--remote-name")


def is_staging_folder(path: str, cwd: str) -> bool:
    """Ours is at the top of the worktree, so one further down than the agent is someone else's."""
    folder = PurePosixPath(os.path.normpath(PurePosixPath(cwd, path)))
    if not folder.match(STAGING_FOLDER):
        return False
    top = folder.parents[1]
    return PurePosixPath(cwd) not in top.parents


def is_staged_file(path: str, cwd: str) -> bool:
    folder, _, name = path.rpartition("/")
    return name.endswith(".md") and is_staging_folder(folder, cwd)


def are_staged_files(paths: list[str], cwd: str) -> bool:
    return bool(paths) and all(is_staged_file(path, cwd) for path in paths)


def serves_handoff(command: Command, cwd: str) -> bool:
    """For one simple command of a shell line."""
    written = [path for path in command.writes if path != "/dev/null"]
    if written and not are_staged_files(written, cwd):
        return False
    operands = [word for word in command.arguments if not word.startswith("-")]
    passes_text_on = bool(written) or command.piped
    match command.program:
        case "fleet" if command.arguments[:1] == ["task"]:
            return True
        case "fleet":
            return any(" ".join(command.arguments[:length]) in HANDOFF_STEPS for length in (1, 2))
        case "echo" | "printf":
            return passes_text_on
        case "cat":
            return passes_text_on or are_staged_files(operands, cwd)
        case "tee":
            return are_staged_files(operands, cwd)
        case "mkdir":
            return all(is_staging_folder(path, cwd) for path in operands)
        case "curl" if not any(map(CURL_SAVES.match, command.arguments)):
            addresses = [word for word in operands if re.match(r"https?://|\$\{?FLEET_URL", word)]
            return bool(addresses) and all(map(HANDOFF_ROUTE.match, addresses))
    return False
