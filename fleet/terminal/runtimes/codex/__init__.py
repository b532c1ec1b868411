"""Codex: how it is launched, and what we put into its settings."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fleet.home import fleet_program
from fleet.terminal.command_lines import Flags
from fleet.terminal.payloads import as_object, object_in
from fleet.terminal.permissions import SKILL_STEPS
from fleet.terminal.quota import Login
from fleet.terminal.runtime import MCP_WAIT_SECONDS, Conversation, Json, Obstacle
from fleet.terminal.runtimes.codex.hooks import CodexHooks
from fleet.terminal.runtimes.codex.screen import CodexScreen
from fleet.terminal.runtimes.codex.views import is_side_chat

if TYPE_CHECKING:
    from fleet.install.installed import Installed
    from fleet.terminal.transcripts.reader import Reader

CONFIG_FILE = ".codex/config.toml"
TRUSTS_ALL = "--dangerously-bypass-hook-trust"


class Codex(CodexScreen, CodexHooks):
    name = "codex"
    label = "Codex"
    tested_version = "0.177.3"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.codex.transcript import CodexReader

        return CodexReader

    # Launching

    program = "codex"
    process_names: tuple[str, ...] = ("codex",)
    required_flags = ("--no-daemon",)
    flags_reason = "its shared background server reports one pane for all agents"
    flags_advice = "If it says that the conversation is open elsewhere, press r after a minute."
    unattended_flags = (
        ("-c", "check_for_update_on_startup=false"),
        ("-c", "notice.hide_rate_limit_model_nudge=true"),  # it offers a cheaper model
        ("-c", "tui.resume_cwd=current"),  # it asks where to resume a conversation that has moved
    )
    packages = (r"(^|/)codex-(aarch64|x86_64)-[\w-]+$",)
    folder_flags = ("-C", "--cd")
    session_variables = ("CODEX_THREAD_ID",)
    flags = Flags(
        switches="""
            --all --approve-for-me --dangerously-bypass-approvals-and-sandbox
            --dangerously-bypass-hook-trust --full-auto --include-non-interactive --last
            --no-alt-screen --no-daemon --oss --search --strict-config --worktree --yolo
        """,
        lists="-i --image",
        once="--all -C --cd -i --image --include-non-interactive --last --worktree",
    )

    def login(self, env: Mapping[str, str], user_file: Callable[[str], Path]) -> Login:
        """No other file names the account. Nothing else is taken from this one."""
        tokens = as_object(object_in(user_file(".codex/auth.json")).get("tokens"))
        return Login(str(tokens.get("account_id", "")))

    resume_newest = ("--last",)

    def conversation_of(
        self, pid: int, env: Mapping[str, str], open_files: Iterable[str]
    ) -> Conversation | None:
        """It holds the transcripts of subagents and side chats open too, and one that it has left."""
        by_time = {}
        for path in map(Path, filter(re.compile(self.mode_file).search, open_files)):
            with suppress(OSError, ValueError, KeyError, TypeError), path.open("rb") as file:
                first = json.loads(file.readline())["payload"]
                is_a_subagents = not isinstance(first["source"], str)  # that names its parent
                if not is_a_subagents and not is_side_chat(str(path)):
                    by_time[path.stat().st_mtime] = Conversation(str(first["id"]), str(path))
        return by_time[max(by_time)] if by_time else None

    # Installing

    settings_file = ".codex/hooks.json"
    user_settings_file = ".codex/hooks.json"
    skills_folder = ".agents/skills"
    folder_variable = "CODEX_HOME"
    movable_folder = ".codex"
    reads_only_main_checkout = True  # for hooks; skills and rules it takes from the worktree
    mcp_file = CONFIG_FILE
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
        """What a rule allows runs outside the sandbox, so it names our program by its whole path."""
        rules = ""
        for step in SKILL_STEPS:
            words = json.dumps([fleet_program(), *step.split()], ensure_ascii=False)
            rules += f'prefix_rule(pattern={words}, decision="allow")\n'
        return {".codex/rules/fleet.rules": rules}

    # Examining

    gives_context_share = True
    accepting_hooks = "Trust the hooks when Codex asks, or type /hooks there and press t."

    def hooks_turned_off(self, installed: "Installed") -> Obstacle | None:
        for path in (installed.worktree / CONFIG_FILE, installed.user_file(CONFIG_FILE)):
            match read_config(path):
                case {"features": {"hooks": True}}:
                    return None
                case {"features": {"hooks": False}}:
                    mend = f"Remove that setting, and restart {self.label}."
                    return Obstacle(f"{path} sets features.hooks to false.", mend)
        return None

    def hooks_not_accepted(self, installed: "Installed") -> Obstacle | None:
        """It keeps a record for each hook that was trusted, under the name of the hook's file."""
        if TRUSTS_ALL in installed.argv:
            return None
        config = installed.user_file(CONFIG_FILE)
        records = read_config(config).get("hooks", {}).get("state", {})
        trusted = {Path(name.rsplit(":", 3)[0]).resolve() for name in records}
        if any(file.path in trusted for file in installed.with_our_hooks):
            return None
        return Obstacle(f"{config} records no trust in them.", self.accepting_hooks)


def read_config(path: Path) -> Json:
    from fleet.terminal import settings_files  # every hook that starts Python loads this module

    return settings_files.read(path)


RUNTIME = Codex()
