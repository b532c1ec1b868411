"""Gemini CLI's process and command line."""

from fleet.terminal.command_lines import Flags
from fleet.terminal.runtime import Runtime


class GeminiLaunch(Runtime):
    program = "gemini"
    process_names: tuple[str, ...] = ("gemini",)
    packages = (r"/gemini-cli/(dist/)?index\.js$",)
    session_variables = ("GEMINI_CLI",)
    flags = Flags(
        switches="""
            --accept-raw-output-risk -d --debug --raw-output -s --sandbox --screen-reader
            --skip-trust -y --yolo
        """,
        once="""
            -i --prompt-interactive -p --prompt -r --resume --session-file --session-id
            -w --worktree
        """,
    )
