"""OpenCode's process and command line."""

import os
from pathlib import Path

from fleet.terminal.command_lines import Flags, without_interpreter
from fleet.terminal.runtime import Runtime


class OpenCodeLaunch(Runtime):
    program = "opencode"
    process_names: tuple[str, ...] = ("opencode", ".opencode")
    session_variables = ("OPENCODE_PID",)
    flags = Flags(
        switches="--auto -c --continue --fork --mdns --mini --no-replay --print-logs --pure",
        once="-c --continue --fork --prompt -s --session",
    )

    def working_folder(self, argv: list[str], cwd: str) -> str:
        """It may be started as `opencode FOLDER`, and then goes there."""
        _, *arguments = without_interpreter(argv)
        named = Path(cwd, *arguments[:1])
        is_launcher = without_interpreter(argv) != argv
        return os.path.realpath(named if is_launcher and named.is_dir() else cwd)
