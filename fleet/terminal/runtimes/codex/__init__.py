"""Codex."""

from fleet.terminal.runtimes.codex.hooks import CodexHooks
from fleet.terminal.runtimes.codex.install import CodexInstall
from fleet.terminal.runtimes.codex.launch import CodexLaunch
from fleet.terminal.runtimes.codex.screen import CodexScreen


class Codex(CodexScreen, CodexHooks, CodexInstall, CodexLaunch):
    name = "codex"
    label = "Codex"


RUNTIME = Codex()
