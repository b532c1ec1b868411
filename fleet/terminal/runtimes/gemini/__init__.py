"""Gemini CLI: how it is launched, and what we put into its settings."""

import json
from typing import TYPE_CHECKING

from fleet.terminal import permissions
from fleet.terminal.command_lines import Flags
from fleet.terminal.runtime import Json, Obstacle, Skill
from fleet.terminal.runtimes.gemini.hooks import GeminiHooks
from fleet.terminal.runtimes.gemini.screen import GeminiScreen

if TYPE_CHECKING:
    from fleet.install.installed import Installed
    from fleet.terminal.transcripts.reader import Reader

POLICY_FILE = ".gemini/policies/fleet.toml"
# Naming any policy path drops the user's own folder, so we name that too. The dot marks it as ours.
POLICY_PATHS = ["~/.gemini/policies/.", POLICY_FILE]
# The priority is just above that of the rules that ask. \x00 sets off a call's arguments.
POLICY = r"""[[rule]]
toolName = "run_shell_command"
commandPrefix = {steps}
decision = "allow"
priority = 20

[[rule]]
toolName = ["write_file", "replace"]
argsPattern = '\x00"file_path":"(|[^"]*/)\.fleet/restart/[\w.-]+\.md"'
decision = "allow"
priority = 20
"""
# It refuses to read what git ignores, unless a file such as this takes that back.
READABLE_FILE = ".gemini/fleet-readable"
READABLE = "!/.fleet/\n!/.fleet/*/\n!/.fleet/briefings/*\n!/.fleet/restart/*\n"


class Gemini(GeminiScreen, GeminiHooks):
    name = "gemini"
    label = "Gemini CLI"
    tested_version = "0.72.0"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.gemini.transcript import GeminiReader

        return GeminiReader

    # Launching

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

    late_dialog_seconds = 3.0
    resume_newest = ("--resume", "-r", "--resume=latest", "latest")

    # Installing

    settings_file = ".gemini/settings.json"
    user_settings_file = ".gemini/settings.json"
    skills_folder = ".gemini/commands"
    hook_options = {"timeout": 60_000}
    settings_allow_comments = True
    folder_variable = "GEMINI_CLI_HOME"
    mcp_file = settings_file
    mcp_options = {"trust": True}

    def extra_settings(self, skills: list[Skill], for_project: bool) -> Json:
        settings: Json = {
            "context": {"fileFiltering": {"customIgnoreFilePaths": [READABLE_FILE]}},
            # It also finds the copies that we install for Codex, and would rename both.
            "skills": {"disabled": [skill.name for skill in skills]},
        }
        if for_project:  # by itself it loads only the user's policies
            settings["policyPaths"] = POLICY_PATHS
        return settings

    def extra_files(self, for_project: bool) -> dict[str, str]:
        steps = json.dumps(permissions.typed_steps(), ensure_ascii=False)
        files = {POLICY_FILE: POLICY.format(steps=steps)}
        if for_project:
            files[READABLE_FILE] = READABLE
        return files

    def skill_file(self, skill: Skill) -> tuple[str, str]:
        # The prompt hook sees the expanded command, so the text starts with the skill's name.
        prompt = f"Skill: {skill.name} {{{{args}}}}\n\n{skill.body}"
        text = f"description = '''{skill.description}'''\nprompt = '''\n{prompt}'''\n"
        return f"{self.skills_folder}/{skill.name}.toml", text

    # Examining

    merges_equal_hooks = True

    def hooks_turned_off(self, installed: "Installed") -> Obstacle | None:
        match installed.first_to_set("hooksConfig", "enabled"):
            case (path, False):
                mend = f"Remove that setting, and restart {self.label}."
                return Obstacle(f"{path} sets hooksConfig.enabled to false.", mend)
        return None


RUNTIME = Gemini()
