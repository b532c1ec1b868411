"""The demo's stand-in agent, which draws its screen and calls its hooks as Claude Code does."""

from fleet.terminal.runtime import Runtime
from fleet.terminal.runtimes.claude import Claude


class StandIn(Claude):
    name = "stand-in"
    label = "Stand-in"
    tested_version = ""
    program = "fleet-stand-in"
    process_names = ("fleet-stand-in",)
    banner = r"Stand-in agent"
    briefing_parts = 1
    settings_file = user_settings_file = ".stand-in/settings.json"
    skills_folder = ".stand-in/skills"
    folder_variable = ""
    prefers_main_checkout = False
    loads_new_hooks = False
    unattended_variables = {}
    packages = ()
    mode_flags = ()
    session_variables = ()
    hosted_variable = ""
    compacts_when_idle_at = None
    login = Runtime.login  # it has none, and the user's own is not its business

    def resume_arguments(self, conversation: str) -> list[str]:
        return []

    def revival_command(self, argv: list[str], conversation: str) -> list[str]:
        """It keeps no conversations, and all of its words are its script."""
        return argv


RUNTIME = StandIn()
