"""Where Codex keeps its settings, and what we put there."""

import json

from fleet.home import fleet_program
from fleet.terminal.permissions import SKILL_STEPS
from fleet.terminal.runtime import MCP_WAIT_SECONDS, Json, Runtime


class CodexInstall(Runtime):
    settings_file = ".codex/hooks.json"
    user_settings_file = ".codex/hooks.json"
    skills_folder = ".agents/skills"
    folder_variable = "CODEX_HOME"
    movable_folder = ".codex"
    reads_only_main_checkout = True  # for hooks; skills and rules it takes from the worktree
    mcp_file = ".codex/config.toml"
    mcp_key = "mcp_servers"
    mcp_options = {
        "default_tools_approval_mode": "approve",
        "startup_timeout_sec": 60,
        "tool_timeout_sec": MCP_WAIT_SECONDS + 60,
    }

    def handler(self, hook: str, command: str) -> Json:
        handler = super().handler(hook, command)
        if hook == "SessionStart":  # with the cut on its output lifted, one carries a briefing
            handler["additionalContextLimit"] = 50000
        return handler

    def extra_files(self, for_project: bool) -> dict[str, str]:
        return {".codex/rules/fleet.rules": "".join(map(allowing_rule, SKILL_STEPS))}


def allowing_rule(step: str) -> str:
    """What it allows runs outside the sandbox, so it names our program by its whole path."""
    words = json.dumps([fleet_program(), *step.split()], ensure_ascii=False)
    return f'prefix_rule(pattern={words}, decision="allow")\n'
