"""What keeps Claude Code from running hooks that are installed."""

from typing import TYPE_CHECKING

from fleet.terminal.runtime import Obstacle, Runtime

if TYPE_CHECKING:
    from fleet.install.installed import Installed

WITHOUT_HOOKS = ("--bare", "--safe-mode", "--restricted")


class ClaudeExamining(Runtime):
    gives_context_share = True
    merges_equal_hooks = True

    def hooks_turned_off(self, installed: "Installed") -> Obstacle | None:
        for flag in WITHOUT_HOOKS:
            if flag in installed.argv:
                return Obstacle(f"It runs with {flag}.", "Start it without.")
        match installed.first_to_set("disableAllHooks"):
            case (path, True):
                return Obstacle(f"{path} sets disableAllHooks.", "Remove that setting.")
        return None
