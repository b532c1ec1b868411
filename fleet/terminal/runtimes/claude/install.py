"""Where Claude Code keeps its settings, and what we put there."""

from fleet.terminal.runtime import Json, Runtime

# The first is relative to a project's settings, the second to where Claude Code runs.
EDIT_RULES = ["Edit(/.fleet/restart/**)", "Edit(./.fleet/restart/**)"]


class ClaudeInstall(Runtime):
    settings_file = ".claude/settings.local.json"
    user_settings_file = ".claude/settings.json"
    skills_folder = ".claude/skills"
    status_line_key = "statusLine"

    def handler(self, hook: str, command: str) -> Json:
        handler = super().handler(hook, command)
        if hook == "PostCompact":  # it only reports, so the pane need not stay busy for it
            handler["async"] = True
        return handler

    def settings(self, command: str) -> Json:
        return {
            **super().settings(command),
            "permissions": {"allow": EDIT_RULES},
            self.status_line_key: {"type": "command", "command": f"{command} status"},
        }

    def is_our_rule(self, text: str) -> bool:
        return text in EDIT_RULES
