"""OpenCode: how it is launched, and what we put into its settings."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from fleet.home import home
from fleet.terminal import permissions
from fleet.terminal.command_lines import Flags, without_interpreter
from fleet.terminal.payloads import as_list, as_object
from fleet.terminal.runtime import MCP_WAIT_SECONDS, Json, Obstacle
from fleet.terminal.runtimes.opencode.hooks import LIMIT, OpenCodeHooks
from fleet.terminal.runtimes.opencode.screen import OpenCodeScreen

if TYPE_CHECKING:
    from fleet.install.installed import Installed
    from fleet.terminal.transcripts.reader import Reader

PLUGIN = "opencode.js"
STAGED_FILES = [".fleet/restart/*.md", "*/.fleet/restart/*.md"]


class OpenCode(OpenCodeScreen, OpenCodeHooks):
    name = "opencode"
    label = "OpenCode"
    tested_version = "1.19.5"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.opencode.transcript import OpenCodeReader

        return OpenCodeReader

    # Launching

    program = "opencode"
    process_names: tuple[str, ...] = ("opencode", ".opencode")
    session_variables = ("OPENCODE_PID",)
    unattended_variables = {"OPENCODE_DISABLE_AUTOUPDATE": "1"}
    flags = Flags(
        switches="--auto -c --continue --fork --mdns --mini --no-replay --print-logs --pure",
        once="-c --continue --fork --prompt -s --session",
    )

    resume_newest = ("--continue", "-c")
    resumes_elsewhere = False

    def working_folder(self, argv: list[str], cwd: str) -> str:
        """It may be started as `opencode FOLDER`, and then goes there."""
        _, *arguments = without_interpreter(argv)
        named = Path(cwd, *arguments[:1])
        is_launcher = without_interpreter(argv) != argv
        return os.path.realpath(named if is_launcher and named.is_dir() else cwd)

    # Installing

    # Nothing goes into a project's `.opencode`: OpenCode would fetch a package into it at each start.
    settings_file = "opencode.jsonc"
    user_settings_file = ".config/opencode/opencode.json"
    skills_folder = ".fleet/opencode-skills"
    user_skills_folder = ".config/opencode/skills"
    hooks_key = "plugin"
    hook_files = {PLUGIN: Path(__file__).with_name("plugin.js")}
    settings_allow_comments = True
    folder_variable = "XDG_CONFIG_HOME"
    movable_folder = ".config"
    merges_equal_hooks = True
    accepting_hooks = "OpenCode loads plugins only when it starts."
    mcp_file = settings_file
    mcp_key = "mcp"
    mcp_options = {"type": "local", "timeout": 1000 * (MCP_WAIT_SECONDS + 60)}

    def settings(self, command: str) -> Json:
        """The plugin allows our steps. A rule in the settings would replace the user's own."""
        options = {
            "command": command,
            "skills": self.skills_folder,
            "limit": LIMIT,
            "allow": {
                "bash": [f"{step} *" for step in permissions.typed_steps()],
                "edit": STAGED_FILES,
            },
        }
        return {"plugin": [[(home() / "hooks" / PLUGIN).as_uri(), options]]}

    def hook_entries(self, settings: Json) -> list[tuple[str, Json]]:
        plugins = map(as_list, as_list(settings.get("plugin")))
        options = [as_object(plugin[-1]) for plugin in plugins if plugin]
        return [(hook, each) for each in options for hook in self.events]

    def user_mcp_file(self, is_moved: bool) -> str:
        return self.user_settings_file

    def mcp_entry(self, program: str, arguments: list[str]) -> Json:
        return {"command": [program, *arguments], **self.mcp_options}

    def hooks_turned_off(self, installed: "Installed") -> Obstacle | None:
        if "--pure" in installed.argv or installed.env.get("OPENCODE_PURE"):
            return Obstacle("It runs with --pure, and so loads no plugin.", "Start it without.")
        return None


RUNTIME = OpenCode()
