"""Gemini CLI's process and command line."""

from fleet.terminal.runtime import Runtime


class GeminiLaunch(Runtime):
    program = "gemini"
    process_names: tuple[str, ...] = ("gemini",)
