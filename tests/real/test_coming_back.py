"""Real CLIs come back with their sandbox, their deny list and the mode that a person chose."""

import json
import shlex
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from fleet.terminal import runtimes
from fleet.terminal.tmux import Tmux
from tests.support import LAB, need, until
from tests.support.clis import CLIS, as_options
from tests.support.service import Service
from tests.support.strays import RealStray

pytestmark = pytest.mark.guarantee(8)
DENIED = ["--disallowedTools", "Bash(touch:*)", "Bash(kubectl get secret:*)"]


def mode_of(agent):
    screen = Tmux(str(agent.socket)).look([agent.pane])[agent.pane].screen()
    return runtimes.get(agent.runtime).mode_shown(screen)


def press_until(agent, key, mode):
    while (before := until(lambda: mode_of(agent), 60, agent.screen)) != mode:
        agent.keys(key)
        until(lambda before=before: mode_of(agent) not in ("", before), 30, agent.screen)


class Claude:
    flags = ["--allowedTools", "Bash", *DENIED, "--permission-mode", "acceptEdits"]

    def fall_behind(self, agent):
        """It updates itself without a question."""

    def choose_a_mode(self, agent):
        press_until(agent, "BTab", "default")

    def check(self, agent):
        assert until(lambda: mode_of(agent), 60, agent.screen) == "default"
        assert "denied" in agent.result_of("RUN touch forbidden")
        assert not (agent.worktree / "forbidden").exists()


class Codex:
    flags = ["--sandbox", "danger-full-access", "-c", "web_search=disabled"]

    def fall_behind(self, agent):
        """From now on, a start with its own flags stops at "Update available"."""
        folder = Path(agent.lab["home"], ".codex")
        config = (folder / "config.toml").read_text()
        (folder / "config.toml").write_text(config.replace("startup = false", "startup = true"))
        news = {"latest_version": "99.0.0", "last_checked_at": datetime.now(UTC).isoformat()}
        (folder / "version.json").write_text(json.dumps(news))

    def choose_a_mode(self, agent):
        agent.type("/permissions")
        until(lambda: "4. Read Only" in agent.screen(), 30, agent.screen)
        agent.keys("4")
        until(lambda: "requested: Read Only" in agent.screen(), 30, agent.screen)

    def check(self, agent):
        assert "web_search=disabled" in agent.runtime_process().cmdline()
        agent.result_of(agent.cli.run("touch forbidden"))
        assert not (agent.worktree / "forbidden").exists()


def in_a_sandbox(service, runtime, flags):
    """The lab types the CLI's name, and a function of its shell puts the wrapper round it."""
    need("bwrap", "apt-get install bubblewrap")
    wrap = f'{runtime}() {{ bwrap --dev-bind / / --tmpfs /mnt {runtime} "$@"; }}'
    before = f"echo {shlex.quote(wrap)} >> ~/agent.env"
    options = [*as_options(flags), "--env", "AWS_PROFILE=read-only", "--before", before]
    return RealStray(service, runtime, *options, hooks=True)


def move_mock_out_of_tmux(agent):
    """The lab's mock ends with the agent's tmux. This one listens where that did."""
    port = agent.lab["mock_url"].rpartition(":")[2]
    mock = [LAB / "mock_model.py", "--port", port, "--log", agent.lab["requests"]]
    agent.service.processes["mock"] = subprocess.Popen(
        [sys.executable, *mock], start_new_session=True
    )


@pytest.mark.parametrize(("runtime", "habits"), [("claude", Claude()), ("codex", Codex())])
def test_all_three_outlast_a_restart_a_crash_and_a_reboot(runtime, habits):
    with Service(AWS_PROFILE="admin") as service:
        agent = in_a_sandbox(service, runtime, habits.flags)
        agent.adopt()
        agent.say("hello")
        agent.idle()
        habits.choose_a_mode(agent)
        habits.fall_behind(agent)

        def check():
            agent.refresh_pane()
            agent.shows("ready")
            process = agent.runtime_process()
            assert process.parent().name() == "bwrap"
            assert process.environ()["AWS_PROFILE"] == "read-only"
            habits.check(agent)
            agent.idle()

        agent.hand_off("restart")
        check()

        agent.kill()
        agent.needs("crashed")
        assert "in its own conversation" in service.fleet("revive", agent.name)
        check()

        keys = {k: v for k, v in agent.launch_settings()["env"].items() if k.endswith("_KEY")}
        service.stop("up", signal.SIGKILL)
        service.end_tmux(agent.socket)
        service.sockets.add(agent.socket)
        service.start("up", **keys)
        until(lambda: service.log().count("Sign in") == 2, 90, service.log)
        move_mock_out_of_tmux(agent)
        agent.needs("gone")
        assert "in its own conversation" in service.fleet("revive", agent.name)
        check()


@pytest.mark.nightly
def test_a_script_that_starts_codex_does_not_stop_at_its_update(service):
    agent = RealStray(service, "codex", hooks=True)
    agent.adopt()
    agent.say("hello")
    agent.idle()
    script = agent.worktree / "start.sh"
    script.write_text('exec codex --dangerously-bypass-hook-trust -c web_search=disabled "$@"\n')
    service.api.post(f"/agents/{agent.name}/command", {"argv": ["sh", str(script)]})
    Codex().fall_behind(agent)

    agent.kill()
    agent.needs("crashed")
    assert "in its own conversation" in service.fleet("revive", agent.name)

    agent.refresh_pane()
    agent.shows("ready")


@pytest.mark.parametrize(
    ("runtime", "key", "mode"),
    [
        ("gemini", "BTab", "plan"),
        ("opencode", "Tab", "plan auto"),
        ("copilot", "BTab", "Plan · Manual Approval"),
    ],
)
def test_the_others_are_revived_in_the_mode_that_was_chosen(service, runtime, key, mode):
    agent = RealStray(service, runtime, *as_options(CLIS[runtime].allowing_commands))
    press_until(agent, key, mode)
    agent.adopt()

    agent.kill()
    agent.needs("crashed")
    service.fleet("revive", agent.name)

    assert until(lambda: mode_of(agent), 60, agent.screen) == mode
