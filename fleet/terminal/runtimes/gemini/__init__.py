"""Gemini CLI."""

from fleet.terminal.runtimes.gemini.hooks import GeminiHooks
from fleet.terminal.runtimes.gemini.install import GeminiInstall
from fleet.terminal.runtimes.gemini.launch import GeminiLaunch
from fleet.terminal.runtimes.gemini.screen import GeminiScreen


class Gemini(GeminiScreen, GeminiHooks, GeminiInstall, GeminiLaunch):
    name = "gemini"
    label = "Gemini CLI"


RUNTIME = Gemini()
