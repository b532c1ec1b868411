"""What is particular to a runtime lives in its folder, and a new one needs little."""

import json
import re
import sys

import pytest

from fleet.hooks.reports import HookEvent
from fleet.terminal import runtimes
from tests.support import ROOT

PARTICULAR = re.compile(
    r"(?i:claude|codex|gemini|opencode|copilot)|statusLine|pasted_content|background_tasks|apply_patch"
    r"|run_shell_command|exec_command|PreToolUse|PostToolUse|UserPromptSubmit|\"(Bash|Edit)\("
)
# A workpad's index, and a folder that `fleet import` reads, have these names on every runtime.
FILE_FORMATS = re.compile(r"CLAUDE\\?\.md|\.claude-session")
MAY_NAME_ONE = ("fleet/terminal/runtimes/", "fleet/client/demo/", "fleet/moved/")

ONE_MODULE = """
from fleet.terminal.composer import between_rules, read_composer
from fleet.terminal.runtime import Event, Runtime
from fleet.terminal.screen import PaneState, Reading


class Quill(Runtime):
    name = program = "quill"
    label = "Quill"
    process_names = ("quill",)
    events = {"Begin": Event.START, "Call": Event.TOOL, "End": Event.TURN_END}
    settings_file = user_settings_file = ".quill/settings.json"
    skills_folder = ".quill/skills"

    def read(self, screen):
        frame = between_rules(screen, ">")
        return read_composer(screen, *frame) if frame else Reading(PaneState.UNKNOWN)


RUNTIME = Quill()
"""


ENTRY_POINTS = """
[fleet.runtimes]
quill = quill:RUNTIME
codex = quill:RUNTIME
broken = no_such_module:RUNTIME
"""


@pytest.fixture
def quill(tmp_path, monkeypatch):
    """From a package that is installed beside ours."""
    (tmp_path / "quill.py").write_text(ONE_MODULE)
    package = tmp_path / "quill-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: quill\nVersion: 1\n")
    (package / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    runtimes.added.cache_clear()
    yield runtimes.get("quill")
    runtimes.added.cache_clear()
    del sys.modules["quill"]


def test_a_package_adds_a_runtime_and_can_break_or_replace_none_of_ours(quill, operator):
    assert runtimes.with_terminal() == [*runtimes.MODULES, "quill"]
    assert runtimes.get("codex").label == "Codex"
    added = operator.call("/agents", {"name": "ada", "runtime": "quill", "worktree": "/shop"})
    assert added["runtime"] == "quill"


def test_shared_code_names_no_runtime():
    sources = [
        path for app in ("fleet", "handoffs", "adepts") for path in ROOT.glob(f"{app}/**/*.py")
    ]
    shared = [path for path in sources if not str(path.relative_to(ROOT)).startswith(MAY_NAME_ONE)]
    naming = [
        f"{path.relative_to(ROOT)}: {line.strip()}"
        for path in shared
        for line in path.read_text().splitlines()
        if PARTICULAR.search(FILE_FORMATS.sub("", line))
    ]
    assert len(shared) > 100
    assert naming == []


def test_a_runtime_in_one_module_reads_screens(quill, fleet, tmp_path):
    capture = tmp_path / "capture"
    capture.write_text(f"{'─' * 40}\n> hello\n{'─' * 40}\n")
    reading = fleet("screen", capture, "--runtime", "quill", "--json")
    assert (reading["state"], reading["composer"]) == ("draft", "hello")


def test_a_runtime_in_one_module_installs_and_uninstalls(quill, fleet, repo):
    fleet("install", "quill", "--project", repo)
    settings = json.loads((repo / ".quill/settings.json").read_text())
    assert list(settings["hooks"]) == ["Begin", "Call", "End"]
    fleet("uninstall", "quill", "--project", repo)
    assert not (repo / ".quill").exists()


def test_a_runtime_that_names_no_tools_has_every_command_gated(quill):
    payload = {"tool_name": "terminal", "tool_input": {"command": "git push"}, "session_id": "7"}
    event = HookEvent(**quill.report("Call", payload))
    assert (event.command, event.session_id, event.housekeeping) == ("git push", "7", False)
