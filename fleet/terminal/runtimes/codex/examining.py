"""What keeps Codex from running hooks that are installed."""

from pathlib import Path
from typing import TYPE_CHECKING

from fleet.errors import Problem
from fleet.terminal.runtime import Json, Obstacle, Runtime

if TYPE_CHECKING:
    from fleet.install.installed import Installed

CONFIG_FILE = ".codex/config.toml"
TRUSTS_ALL = "--dangerously-bypass-hook-trust"


class CodexExamining(Runtime):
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
    import tomllib  # every hook that starts Python loads this module

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise Problem("settings-unreadable", f"{path} is not TOML ({error}). Mend it.") from error
