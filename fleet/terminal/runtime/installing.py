"""What any runtime is asked about its settings: what we put there, and what is in the way."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fleet.terminal.payloads import Json, as_object, as_objects
from fleet.terminal.runtime.hooks import BaseHooks

if TYPE_CHECKING:
    from fleet.install.installed import Installed

MCP_SERVER = "fleet"  # its name in a runtime's settings
MCP_WAIT_SECONDS = 540  # the longest that one of its tools waits


class Skill(NamedTuple):
    name: str
    description: str
    body: str


class Obstacle(NamedTuple):
    """Why a runtime does not run hooks that are installed."""

    evidence: str
    mend: str


class BaseInstalling(BaseHooks):
    settings_file: str  # from the top of a project
    user_settings_file: str  # from the user's home
    skills_folder: str  # from either
    user_skills_folder = ""  # from the user's home, if it has another name there
    loads_new_hooks = False  # without a restart
    hooks_key = "hooks"  # the setting that names them
    hook_files: dict[str, Path] = {}  # what else its hooks need in `FLEET_HOME/hooks`, by name
    hook_options: Json = {"timeout": 60}
    status_line_key = ""  # the setting whose command is told how full the context is
    settings_allow_comments = False
    folder_variable = ""  # the environment variable that moves...
    movable_folder = ""  # ...this folder of the user's home, or else the whole home
    # What it does in a linked git worktree
    reads_only_main_checkout = False
    prefers_main_checkout = False

    def user_folder(self, env: Mapping[str, str]) -> Path:
        """Where `movable_folder` lies for a process with these variables."""
        moved = env.get(self.folder_variable)
        return Path(moved) if moved else Path(env.get("HOME", "/"), self.movable_folder)

    def handler(self, hook: str, command: str) -> Json:
        return {"type": "command", "command": command, **self.hook_options}

    def handlers(self, hook: str, command: str) -> list[Json]:
        """A hook's output is cut at some length, so a briefing may need several."""
        commands = [f"{command} {hook}"]
        if self.events[hook] == self.briefs_on:
            commands += [f"{command} {hook} {part}" for part in range(2, self.briefing_parts + 1)]
        return [self.handler(hook, each) for each in commands]

    def settings(self, command: str) -> Json:
        """What to merge into the runtime's settings, given the command that runs our hook."""
        return {"hooks": {hook: [{"hooks": self.handlers(hook, command)}] for hook in self.events}}

    def hook_entries(self, settings: Json) -> list[tuple[str, Json]]:
        """Each hook in a settings file, with each entry that may give it a command."""
        return [
            (hook, entry)
            for hook, groups in as_object(settings.get(self.hooks_key)).items()
            for group in as_objects(groups)
            for entry in as_objects(group.get("hooks"))
        ]

    def extra_settings(self, skills: list[Skill], for_project: bool) -> Json:
        """More to merge, which depends on what is installed and where."""
        return {}

    def without_our_rules(self, settings: Json) -> Json:
        """Less what `settings` adds besides commands, as any version wrote it."""
        return settings

    def extra_files(self, for_project: bool) -> dict[str, str]:
        """The files of our own that it needs beside the skills: each one's name and text."""
        return {}

    def skill_file(self, skill: Skill) -> tuple[str, str]:
        head = f'---\nname: {skill.name}\ndescription: "{skill.description}"\n---\n\n'
        return f"{self.skills_folder}/{skill.name}/SKILL.md", head + skill.body

    # Registering our MCP server, which is a part of installing

    mcp_file = ""  # from the top of a project. A runtime with none runs no servers.
    mcp_key = "mcpServers"
    mcp_options: Json = {}  # beside the server's command

    def mcp_entry(self, program: str, arguments: list[str]) -> Json:
        return {"command": program, "args": arguments, **self.mcp_options}

    def user_mcp_file(self, is_moved: bool) -> str:
        """From the user's home. `is_moved` says that `folder_variable` is set."""
        return self.mcp_file

    def mcp_permissions(self, for_project: bool) -> Json:
        """What to merge into the settings, so that our tools open no dialog."""
        return {}

    # Examining

    gives_context_share = False  # whether `usage` can have a percentage
    compacts_itself_at: int | None = None  # a percentage, if its default is well short of full
    compacts_when_idle_at: int | None = None  # in tokens, however large its window is
    merges_equal_hooks = False  # a command that two settings files name runs once
    accepting_hooks = "Accept the hooks if it asks."

    def hooks_turned_off(self, installed: "Installed") -> Obstacle | None:
        return None

    def hooks_not_accepted(self, installed: "Installed") -> Obstacle | None:
        return None
