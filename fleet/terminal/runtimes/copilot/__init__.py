"""GitHub Copilot CLI: how it is launched, and what we put into its settings."""

from typing import TYPE_CHECKING

from fleet.terminal.command_lines import Flags
from fleet.terminal.payloads import as_object, as_objects
from fleet.terminal.runtime import MCP_WAIT_SECONDS, Json, Obstacle
from fleet.terminal.runtimes.copilot.hooks import CopilotHooks
from fleet.terminal.runtimes.copilot.screen import CopilotScreen

if TYPE_CHECKING:
    from fleet.install.installed import Installed
    from fleet.terminal.transcripts.reader import Reader


class Copilot(CopilotScreen, CopilotHooks):
    name = "copilot"
    label = "Copilot CLI"
    tested_version = "1.0.102"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.copilot.transcript import CopilotReader

        return CopilotReader

    # Launching

    program = "copilot"
    process_names: tuple[str, ...] = ("copilot",)
    packages = (r"/@github/copilot/(npm-loader|index)\.js$",)
    folder_flags = ("-C",)
    session_variables = ("COPILOT_CLI",)
    flags = Flags(
        switches="""
            --allow-all --allow-all-mcp-server-instructions --allow-all-paths --allow-all-tools
            --allow-all-urls --assisted-approval --autopilot --banner --continue
            --disable-builtin-mcps --disable-client-telemetry --disallow-temp-dir
            --enable-all-github-mcp-tools --enable-memory --experimental --fleet --no-ask-user
            --no-auto-update --no-bash-env --no-color --no-custom-instructions --no-experimental
            --no-mouse --no-remote --no-remote-export --plain-diff --plan --remote --remote-export
            --screen-reader --trust-folder --yolo
        """,
        lists="""
            --allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools
            --secret-env-vars
        """,
        once="""
            --attachment -C --connect --continue -i --interactive -n --name -p --prompt -r --resume
            --session-id
        """,
    )

    resume_newest = ("--continue",)

    # Installing

    settings_file = ".github/copilot/settings.local.json"
    user_settings_file = ".copilot/settings.json"
    skills_folder = ".github/skills"
    user_skills_folder = ".copilot/skills"
    hook_options = {"timeoutSec": 60}
    settings_allow_comments = True
    folder_variable = "COPILOT_HOME"
    movable_folder = ".copilot"
    accepting_hooks = "Trust the folder if it asks."
    mcp_file = ".github/mcp.json"
    mcp_options = {"type": "local", "tools": ["*"], "timeout": 1000 * (MCP_WAIT_SECONDS + 60)}

    def settings(self, command: str) -> Json:
        return {"hooks": {hook: self.handlers(hook, command) for hook in self.events}}

    def hook_entries(self, settings: Json) -> list[tuple[str, Json]]:
        hooks = as_object(settings.get("hooks"))
        return [(hook, entry) for hook in hooks for entry in as_objects(hooks[hook])]

    def user_mcp_file(self, is_moved: bool) -> str:
        return ".copilot/mcp-config.json"

    def hooks_turned_off(self, installed: "Installed") -> Obstacle | None:
        match installed.first_to_set("disableAllHooks"):
            case (path, True):
                mend = f"Remove that setting, and restart {self.label}."
                return Obstacle(f"{path} sets disableAllHooks.", mend)
        return None


RUNTIME = Copilot()
