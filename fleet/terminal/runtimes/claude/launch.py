"""Claude Code's process and command line."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fleet.terminal.command_lines import Flags, without_interpreter
from fleet.terminal.runtime import Runtime


class ClaudeLaunch(Runtime):
    program = "claude"
    process_names: tuple[str, ...] = ("claude",)
    packages: tuple[str, ...] = (
        r"/claude/versions/\d[^/]*$",
        r"/claude-code/cli\.m?js$",
    )
    session_variables: tuple[str, ...] = ("CLAUDE_CODE_SESSION_ID",)
    hosted_variable = "CLAUDE_JOB_DIR"
    flags = Flags(
        switches="""
            --allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bare
            --brief --chrome -c --continue --dangerously-skip-permissions --disable-slash-commands
            --exclude-dynamic-system-prompt-sections --fork-session --ide --no-chrome -p --print
            --restricted --safe-mode --strict-mcp-config --tmux --verbose
        """,
        lists="""
            --add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools
            --file --mcp-config --tools
        """,
        once="""
            --allow-account-switch -c --continue --file --fork-session --from-pr -p --print
            -r --resume --session-id --teleport --tmux -w --worktree
        """,
    )

    def is_shared_server(self, argv: list[str]) -> bool:
        return without_interpreter(argv)[1:3] == ["daemon", "run"] and self.runs(argv)

    def panes_showing(self, env: Mapping[str, str]) -> list[int]:
        """The left arrow parks a conversation there, and the process that it left notes the job."""
        if not env.get(self.hosted_variable):
            return []
        job = Path(env[self.hosted_variable])
        pids = []
        for path in job.parent.with_name("sessions").glob("*.json"):
            with suppress(OSError, ValueError, KeyError):
                session = json.loads(path.read_bytes())
                if session["parkedJobId"] == job.name:
                    pids.append(int(session["pid"]))
        return pids
