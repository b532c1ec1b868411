"""The options of real dialogs, as the lab captured them."""

import pytest

from fleet.terminal import runtimes
from fleet.terminal.screen import Screen
from tests.support import LAB

SCREENS = LAB / "screens"
LABELS = {
    "claude/dialog-permission-bash-w80": [
        "Yes",
        "Yes, and always allow access to /tmp/demo/shop from this project",
        "Yes, and switch to auto mode · auto mode handles these prompts for you",
        "No",
    ],
    "claude/dialog-question-w80": ["SQLite", "Postgres", "Type something else"],
    "claude/dialog-trust-folder-w80": ["No, exit", "Yes, I trust this folder"],
    "codex/dialog-permission-w200": [
        "Yes, proceed (y)",
        "Yes, and don't ask again for commands that start with `sleep 5` (p)",
        "No, and tell Codex what to do differently (esc)",
    ],
    "codex/dialog-new-conversation-w80": ["Use current Git worktree", "Create new Git worktree"],
    "gemini/dialog-permission-w80": [
        "Allow once",
        "Allow for this session",
        "No, suggest changes (esc)",
    ],
    "gemini/dialog-trust-folder-w80": [
        "Trust folder (shop)",
        "Trust parent folder (storefront)",
        "Don't trust",
    ],
    "opencode/dialog-permission-bash-w80": ["Allow once", "Allow always", "Reject"],
    "opencode/dialog-question-w80": ["SQLite", "Postgres", "Type your own answer"],
    "copilot/dialog-permission-bash-w80": [
        "Yes",
        "Yes, and don't ask again for `touch` in this directory (/home/user/dev/shop)",
        "No, and tell Copilot what to do differently (Esc to stop)",
    ],
}
WITHOUT_REACHABLE_OPTIONS = (
    "claude/dialog-permission-behind-composer-w80",
    "claude/dialog-side-question-w80",
    "claude/dialog-transcript-viewer-w80",
    "codex/dialog-archive-w80",
    "codex/dialog-command-center-w80",
    "codex/dialog-presets-w80",
    "copilot/dialog-help-w80",
    "copilot/dialog-side-question-w80",
    "gemini/dialog-session-picker-w80",
    "opencode/dialog-model-picker-w80",
    "opencode/dialog-palette-over-composer-w170",
)


def menu_of(path):
    return runtimes.get(path.parent.name).menu(Screen(path.read_text()))


@pytest.mark.parametrize("name", LABELS)
def test_options_have_the_runtimes_own_labels(name):
    menu = menu_of(SCREENS / f"{name}.ansi")
    assert [option.label for option in menu.options] == LABELS[name]
    assert menu.pointed_at == 0


def test_only_a_dialog_that_takes_keys_has_options():
    for path in SCREENS.glob("*/*.ansi"):
        name = f"{path.parent.name}/{path.stem}"
        is_dialog = path.stem.startswith(("dialog", "limit-menu"))
        takes_keys = is_dialog and name not in WITHOUT_REACHABLE_OPTIONS
        assert bool(menu_of(path)) == takes_keys, path
