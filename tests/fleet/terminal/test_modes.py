"""A mode that was chosen in the session outranks the flags that the process was started with."""

import shlex

import pytest

from fleet.terminal import runtimes
from fleet.terminal.runtime import UNKNOWN_MODE

READ_ONLY = "-c default_permissions=:read-only -c approvals_reviewer=user -c approval_policy=never"


@pytest.mark.parametrize(
    ("runtime", "flags", "mode", "pinned"),
    [
        ("claude", "--permission-mode=auto --ide", "plan", "--permission-mode plan --ide"),
        (
            "claude",
            "--dangerously-skip-permissions",
            "bypassPermissions",
            "--dangerously-skip-permissions",
        ),
        (
            "claude",
            "--dangerously-skip-permissions",
            "default",
            "--permission-mode default --allow-dangerously-skip-permissions",
        ),
        ("codex", "--yolo -m big", ":read-only never user", f"{READ_ONLY} -m big"),
        (
            "codex",
            "-sworkspace-write -c sandbox_mode=x -c a=1",
            ":read-only never user",
            f"{READ_ONLY} -c a=1",
        ),
        ("codex", READ_ONLY, ":read-only never user", READ_ONLY),
        ("codex", "-s workspace-write", "as-started", "-s workspace-write"),
        ("gemini", "-y -m pro", "plan", "--approval-mode plan -m pro"),
        ("opencode", "--auto", "plan", "--agent plan"),
        ("opencode", "--agent QA", "qa auto", "--auto --agent QA"),
        ("copilot", "--yolo --deny-tool a", "Plan · Manual Approval", "--mode plan --deny-tool a"),
    ],
)
def test_the_flags_that_set_another_mode_go(runtime, flags, mode, pinned):
    arguments = runtimes.get(runtime).with_mode(shlex.split(flags), mode, resumes=False)

    assert arguments == shlex.split(pinned)


@pytest.mark.parametrize("runtime", runtimes.CHOICES)
def test_no_flags_are_guessed_for_a_mode_that_is_not_known(runtime):
    assert runtimes.get(runtime).with_mode([], UNKNOWN_MODE, resumes=True) is None


def test_only_a_resumed_codex_is_in_plan_mode_again():
    codex = runtimes.get("codex")

    assert codex.with_mode([], "as-started plan", resumes=True) == []
    assert codex.with_mode([], "as-started plan", resumes=False) is None


@pytest.mark.parametrize(
    ("command", "own"),
    [
        ("bwrap --bind /srv/claude /srv/claude --die-with-parent claude -c", "-c"),
        ("firejail -- claude 'Fix it'", "'Fix it'"),
        ("nice claude --name claude", None),
        ("./sandbox.sh --strict", None),
    ],
)
def test_a_wrappers_words_are_told_from_the_runtimes(command, own):
    parts = runtimes.get("claude").split_command(shlex.split(command))

    assert (parts and parts[1]) == (own and shlex.split(own))
