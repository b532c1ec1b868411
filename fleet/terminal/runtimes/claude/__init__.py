"""Claude Code: how it is launched, and what we put into its settings."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from fleet.terminal import permissions
from fleet.terminal.command_lines import Flags, without_interpreter
from fleet.terminal.payloads import as_list, as_object, clean, object_in
from fleet.terminal.quota import Login
from fleet.terminal.runtime import MCP_SERVER, Conversation, Json, Obstacle
from fleet.terminal.runtimes.claude.hooks import ClaudeHooks
from fleet.terminal.runtimes.claude.screen import ClaudeScreen

if TYPE_CHECKING:
    from fleet.install.installed import Installed
    from fleet.terminal.transcripts.reader import Reader

# The first is relative to a project's settings, the second to where Claude Code runs.
EDIT_RULES = ["Edit(/.fleet/restart/**)", "Edit(./.fleet/restart/**)"]
COMMAND_RULE = re.compile(r"Bash\((.*):\*\)")
TEAMMATE_FLAGS = ("--agent-id", "--parent-session-id")
WITHOUT_HOOKS = ("--bare", "--safe-mode", "--restricted")
# Each of these takes the place of the login that its settings name.
OTHER_LOGINS = (
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
)


class Claude(ClaudeScreen, ClaudeHooks):
    name = "claude"
    label = "Claude Code"
    tested_version = "2.1.358"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.claude.transcript import ClaudeReader

        return ClaudeReader

    # Launching

    program = "claude"
    process_names: tuple[str, ...] = ("claude",)
    packages: tuple[str, ...] = (r"/claude/versions/\d[^/]*$", r"/claude-code/cli\.m?js$")
    session_variables: tuple[str, ...] = ("CLAUDE_CODE_SESSION_ID",)
    hosted_variable = "CLAUDE_JOB_DIR"
    # After an idle hour it would ask whether to resume a long conversation from a summary.
    unattended_variables = {"CLAUDE_CODE_RESUME_THRESHOLD_MINUTES": str(365 * 24 * 60)}
    flags = Flags(
        switches="""
            --allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bare
            --brief --chrome -c --continue --dangerously-skip-permissions --disable-slash-commands
            --exclude-dynamic-system-prompt-sections --fork-session --ide --no-chrome -p --print
            --restricted --safe-mode --strict-mcp-config --tmux --verbose
        """,
        lists="""
            --add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools
            --file --mcp-config --tools
        """,
        once="""
            --allow-account-switch -c --continue --file --fork-session --from-pr -p --print
            -r --resume --session-id --teleport --tmux -w --worktree
        """,
    )

    resume_newest: tuple[str, ...] = ("--continue", "-c")

    def conversation_of(
        self, pid: int, env: Mapping[str, str], open_files: Iterable[str]
    ) -> Conversation | None:
        session = object_in(self.user_folder(env) / "sessions" / f"{pid}.json")
        return Conversation(str(session["sessionId"])) if "sessionId" in session else None

    def is_teammate(self, argv: list[str]) -> bool:
        return any(word.partition("=")[0] in TEAMMATE_FLAGS for word in argv)

    def is_shared_server(self, argv: list[str]) -> bool:
        return without_interpreter(argv)[1:3] == ["daemon", "run"] and self.runs(argv)

    def panes_showing(self, env: Mapping[str, str]) -> list[int]:
        """The left arrow parks a conversation there, and the process that it left notes the job."""
        if not env.get(self.hosted_variable):
            return []
        job = Path(env[self.hosted_variable])
        sessions = map(object_in, job.parent.with_name("sessions").glob("*.json"))
        pids = [str(each.get("pid")) for each in sessions if each.get("parkedJobId") == job.name]
        return [int(pid) for pid in pids if pid.isdecimal()]

    def login(self, env: Mapping[str, str], user_file: Callable[[str], Path]) -> Login:
        if variable := next(filter(env.get, OTHER_LOGINS), None):
            return Login(f"{variable}={env[variable]}", variable)
        state_file = user_file(self.user_mcp_file(is_moved=bool(env.get(self.folder_variable))))
        account = as_object(object_in(state_file).get("oauthAccount"))
        identity = f"{account.get('accountUuid')} {account.get('organizationUuid')}"
        return Login(identity, clean(account.get("emailAddress"))) if account else Login()

    # Installing

    settings_file = ".claude/settings.local.json"
    user_settings_file = ".claude/settings.json"
    skills_folder = ".claude/skills"
    loads_new_hooks = True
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
        """Ours stand together, after the edit rules. The same rule anywhere else is the user's."""
        from fleet.terminal.settings_files import unmerged  # hooks load this module too

        rules = as_list(as_object(settings.get("permissions")).get("allow"))
        theirs = []
        ours: list[object] = []  # of the run that is being read
        for rule in rules:
            command = COMMAND_RULE.fullmatch(str(rule))
            allows_a_step = command and permissions.is_step(command[1])
            if rule in EDIT_RULES or (ours and allows_a_step and rule not in ours):
                ours.append(rule)
            else:
                theirs.append(rule)
                ours = []
        if theirs:
            return settings | {"permissions": settings["permissions"] | {"allow": theirs}}
        rest: Json = unmerged(settings, {"permissions": {"allow": rules}}) if rules else settings
        return rest

    # Examining

    gives_context_share = True
    compacts_when_idle_at: int | None = 200_000
    merges_equal_hooks = True

    def hooks_turned_off(self, installed: "Installed") -> Obstacle | None:
        for flag in WITHOUT_HOOKS:
            if flag in installed.argv:
                return Obstacle(f"It runs with {flag}.", "Start it without.")
        match installed.first_to_set("disableAllHooks"):
            case (path, True):
                return Obstacle(f"{path} sets disableAllHooks.", "Remove that setting.")
        return None


RUNTIME = Claude()
