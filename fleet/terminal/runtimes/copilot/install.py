"""Where Copilot CLI keeps its settings, and what we put there."""

from typing import TYPE_CHECKING

from fleet.terminal.payloads import as_object, as_objects
from fleet.terminal.runtime import MCP_WAIT_SECONDS, Json, Obstacle, Runtime

if TYPE_CHECKING:
    from fleet.install.installed import Installed


class CopilotInstall(Runtime):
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
