"""Claude Code."""

from fleet.terminal.runtimes.claude.hooks import ClaudeHooks
from fleet.terminal.runtimes.claude.install import ClaudeInstall
from fleet.terminal.runtimes.claude.launch import ClaudeLaunch
from fleet.terminal.runtimes.claude.screen import ClaudeScreen


class Claude(ClaudeScreen, ClaudeHooks, ClaudeInstall, ClaudeLaunch):
    name = "claude"
    label = "Claude Code"


RUNTIME = Claude()
