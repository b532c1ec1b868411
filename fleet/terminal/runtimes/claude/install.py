"""Where Claude Code keeps its settings, and what we put there."""

import re

from fleet.terminal import permissions
from fleet.terminal.payloads import as_list, as_object
from fleet.terminal.runtime import MCP_SERVER, Json, Runtime

# The first is relative to a project's settings, the second to where Claude Code runs.
EDIT_RULES = ["Edit(/.fleet/restart/**)", "Edit(./.fleet/restart/**)"]
COMMAND_RULE = re.compile(r"Bash\((.*):\*\)")


class ClaudeInstall(Runtime):
    settings_file = ".claude/settings.local.json"
    user_settings_file = ".claude/settings.json"
    skills_folder = ".claude/skills"
    status_line_key = "statusLine"
    folder_variable = "CLAUDE_CONFIG_DIR"
    movable_folder = ".claude"
    prefers_main_checkout = True
    mcp_file = ".mcp.json"

    def handler(self, hook: str, command: str) -> Json:
        handler = super().handler(hook, command)
        if hook == "PostCompact":  # it only reports, so the pane need not stay busy for it
            handler["async"] = True
        return handler

    def settings(self, command: str) -> Json:
        command_rules = [f"Bash({step}:*)" for step in permissions.typed_steps()]
        return {
            **super().settings(command),
            "permissions": {"allow": EDIT_RULES + command_rules},
            self.status_line_key: {"type": "command", "command": f"{command} status"},
        }

    def user_mcp_file(self, is_moved: bool) -> str:
        return ".claude/.claude.json" if is_moved else ".claude.json"

    def mcp_permissions(self, for_project: bool) -> Json:
        settings: Json = {"permissions": {"allow": [f"mcp__{MCP_SERVER}"]}}
        if for_project:  # or it would ask whether to start the project's server
            settings["enabledMcpjsonServers"] = [MCP_SERVER]
        return settings

    def without_our_rules(self, settings: Json) -> Json:
        from fleet.terminal.settings_files import unmerged  # hooks load this module too

        rules = as_list(as_object(settings.get("permissions")).get("allow"))
        theirs = their_rules(rules)
        if theirs:
            return settings | {"permissions": settings["permissions"] | {"allow": theirs}}
        rest: Json = unmerged(settings, {"permissions": {"allow": rules}}) if rules else settings
        return rest


def their_rules(rules: list[object]) -> list[object]:
    """Ours stand together, after the edit rules. The same rule anywhere else is the user's."""
    theirs = []
    ours: list[object] = []  # of the run that is being read
    for rule in rules:
        if rule in EDIT_RULES or (ours and allows_a_step(rule) and rule not in ours):
            ours.append(rule)
        else:
            theirs.append(rule)
            ours = []
    return theirs


def allows_a_step(rule: object) -> bool:
    command = COMMAND_RULE.fullmatch(str(rule))
    return command is not None and permissions.is_step(command[1])
