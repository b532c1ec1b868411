"""Our commands in a runtime's settings: PROGRAM hook HOME RUNTIME [HOOK [PART]].

A user's own command may look much like one, and another FLEET_HOME's does. Neither is ours.
"""

import shlex
from contextlib import suppress
from pathlib import Path

from fleet.home import home
from fleet.hooks import script
from fleet.terminal.runtime import Runtime


def command_for(runtime: Runtime) -> str:
    """It names the state folder because an adopted agent's environment may not."""
    return shlex.join([script.program(), "hook", str(home()), runtime.name])


def home_in(command: object) -> Path | None:
    """The state folder to which a command reports, if it is a hook of Fleet Handoffs."""
    with suppress(ValueError):  # an open quote
        match shlex.split(str(command)):
            case [program, "hook", folder, _, *rest] if len(rest) <= 2 and folder.startswith("/"):
                return Path(folder) if Path(program).name == "fleet" else None
    return None


def is_ours(command: object) -> bool:
    folder = home_in(command)
    return folder is not None and folder.resolve() == home().resolve()


def is_anothers(command: object) -> bool:
    folder = home_in(command)
    return folder is not None and folder.is_dir() and not is_ours(command)


def may_be_removed(command: object) -> bool:
    """Also one whose state folder is gone, as after a move."""
    return home_in(command) is not None and not is_anothers(command)
