"""What keeps Gemini CLI from running hooks that are installed."""

from typing import TYPE_CHECKING

from fleet.terminal.runtime import Obstacle, Runtime

if TYPE_CHECKING:
    from fleet.install.installed import Installed


class GeminiExamining(Runtime):
    merges_equal_hooks = True

    def hooks_turned_off(self, installed: "Installed") -> Obstacle | None:
        match installed.first_to_set("hooksConfig", "enabled"):
            case (path, False):
                mend = f"Remove that setting, and restart {self.label}."
                return Obstacle(f"{path} sets hooksConfig.enabled to false.", mend)
        return None
