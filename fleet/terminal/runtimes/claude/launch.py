"""Claude Code's process and command line."""

from fleet.terminal.command_lines import Flags
from fleet.terminal.runtime import Runtime


class ClaudeLaunch(Runtime):
    program = "claude"
    process_names: tuple[str, ...] = ("claude",)
    packages: tuple[str, ...] = (
        r"/claude/versions/\d[^/]*$",
        r"/claude-code/cli\.m?js$",
    )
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
