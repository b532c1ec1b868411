"""Where Codex keeps its settings, and what we put there."""

from fleet.terminal.runtime import Json, Runtime


class CodexInstall(Runtime):
    settings_file = ".codex/hooks.json"
    user_settings_file = ".codex/hooks.json"
    skills_folder = ".agents/skills"

    def handler(self, hook: str, command: str) -> Json:
        handler = super().handler(hook, command)
        if hook == "SessionStart":  # with the cut on its output lifted, one carries a briefing
            handler["additionalContextLimit"] = 50000
        return handler
