"""`fleet screen --explain`, a screen for a bug report, and the versions of the CLIs."""

import json
import subprocess

import pytest

from fleet.client.commands.doctor import check_runtimes
from fleet.terminal import runtimes
from fleet.terminal.screen import Screen
from fleet.terminal.screen_reports import blotted
from tests.support import LAB
from tests.support.panes import Fake

KEY = "sk-ant-api03-Zq8Lm2Vx7Rt4Kp9Wn3Yb6Hd1Fs5Gc0J"


def why(fleet, path, runtime, *more):
    return "\n".join(
        fleet("screen", path, "--runtime", runtime, *more, "--explain", "--json")["why"]
    )


def test_it_names_the_row_that_makes_a_screen_busy(fleet):
    told = why(fleet, LAB / "screens/opencode/busy-streaming-w80.ansi", "opencode")
    [deciding] = [line for line in told.splitlines() if "would read ready" in line]
    assert "esc interrupt" in deciding
    assert "of the work" not in told


def test_it_says_what_keeps_a_screen_from_being_read(fleet, tmp_path):
    ready = LAB / "screens/claude/idle-empty-fresh-w80.ansi"
    assert "but for where the cursor stands" in why(fleet, ready, "claude", "--cursor", "0,3,1")
    assert "As a screen of Claude Code it would read ready" in why(fleet, ready, "codex")
    assert (
        why(fleet, ready, "claude", "--command", "vim") == "The pane runs vim, and not Claude Code."
    )

    rows = ready.read_text().rstrip("\n").split("\n")
    (tmp_path / "noisy").write_text("\n".join([*rows, "warning: low disk"]))
    told = why(fleet, tmp_path / "noisy", "claude")
    assert f"ready without what stands from row {len(rows) + 1} down" in told


@pytest.mark.parametrize(
    "shown",
    [
        KEY,
        f"{KEY[:9]}\x1b[1m{KEY[9:]}",
        f"│ {KEY[:12]} │\n│ {KEY[12:]}  │",
        f"\x1b]8;;https://example.org/?token={KEY}\x1b\\a link\x1b]8;;\x1b\\",
        "/home/Rt4Kp9/shop",
        "Signed in as Rt4Kp9@example.org",
    ],
)
def test_what_is_private_is_blotted_and_nothing_moves(shown):
    masked = blotted(shown)
    assert "Rt4Kp9" not in masked
    assert [row.styles for row in Screen(masked).rows] == [row.styles for row in Screen(shown).rows]


def test_a_saved_screen_is_masked_and_reads_as_the_pane_did(service, tmp_path):
    agent = Fake(service)
    agent.paste(f"use {KEY}")
    agent.shows("draft")

    told = service.fleet("agent", "report", agent.name, cwd=tmp_path)

    saved = tmp_path / f"{agent.name}-screen.json"
    assert "Rt4Kp9" not in told + saved.read_text()
    again = service.fleet("screen", saved, "--json")
    assert (again["state"], again["composer"][:10]) == ("draft", "use xx-xxx")


def test_a_file_that_is_no_report_or_names_no_runtime_is_refused(fleet, tmp_path):
    (tmp_path / "other.json").write_text(json.dumps([1]))
    (tmp_path / "capture").write_text("$ ")
    assert "not a file from" in fleet("screen", tmp_path / "other.json", code=1)
    assert "--runtime" in fleet("screen", tmp_path / "capture", code=1)


def test_the_doctor_says_which_cli_is_newer_than_the_tested_one(tmp_path, monkeypatch):
    codex = runtimes.get("codex").tested_version
    printed = {"claude": "2.10.0 (Claude Code)", "codex": f"codex-cli {codex}", "gemini": "No."}
    for name, text in printed.items():
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{text}'\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    checks = check_runtimes()

    verdicts = {each["subject"]: each["verdict"] for each in checks}
    assert verdicts == {"Claude Code 2.10.0": "hint", f"Codex {codex}": "ok", "Gemini CLI": "hint"}
    assert "newer than" in checks[0]["problem"]
    assert all(each["ok"] for each in checks)


@pytest.mark.parametrize("name", runtimes.CHOICES)
def test_the_tested_version_is_the_one_that_the_lab_runs(name):
    pin = subprocess.check_output([LAB / "start-agent", "pin", name], text=True)
    assert pin.strip().rpartition("@")[2] == runtimes.get(name).tested_version
