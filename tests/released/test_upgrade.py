"""Today's code takes the released version's place, under agents that keep running."""

import json
import signal
from pathlib import Path

from tests.support import until
from tests.support.documents import repository, snapshot
from tests.support.installation import Installation, build_wheel, wheel_of
from tests.support.panes import Fake, Real
from tests.support.strays import Stray
from tests.support.worktrees import write_json


def upgrade(service, installation, wheel):
    service.stop("up", signal.SIGINT)
    installation.install(wheel)
    service.start("up")
    until(lambda: service.log().count("Sign in") == 2, 90, service.log)


def check_hands_off(service, agent, handoff, big_picture):
    agent.stage_and_end_turn(handoff, snapshot(handoff["nonce"], big_picture=big_picture))
    service.handoff_is(handoff, "done", seconds=60)

    def briefed():
        return any(
            "Briefing for" in text and big_picture in text
            for text in agent.requests()[-1]["context"]
        )

    until(briefed, 30, agent.screen)
    agent.idle()


def test_agents_that_the_release_bound_and_hooked_hand_off_after_the_upgrade(tmp_path):
    installation = Installation(tmp_path / "tools")
    with installation.service() as service:
        claude = Real(service, "claude")
        claude.say("hello")
        claude.idle()
        begun_before = claude.begin("compact")
        shop = repository(tmp_path / "shop")
        service.fleet("launch", "stand-in", "--runtime", "stand-in", "--worktree", shop)
        wrapped = Stray(service, f"bwrap --dev-bind / / {installation.programs}/fleet-stand-in")
        assert "bwrap" not in wrapped.adopt()["command"]
        panes = [agent["pane"] for agent in service.api.get("/agents")["items"]]
        files = [claude.worktree / ".claude/settings.local.json", shop / ".stand-in/settings.json"]
        settings = list(map(Path.read_text, files))

        upgrade(service, installation, build_wheel(tmp_path))

        requested = service.fleet("handoff", "request", "stand-in", "--json")
        check_hands_off(service, claude, begun_before, "Begun before the upgrade.")
        check_hands_off(service, claude, claude.begin("clear"), "Begun after the upgrade.")
        service.handoff_is(requested, "done", seconds=60)
        assert service.api.get("/agents/stand-in")["turn_ended_at"]
        wrapped.hand_off("restart")
        assert wrapped.process().name() == "bwrap"
        assert [agent["pane"] for agent in service.api.get("/agents")["items"]] == panes
        assert list(map(Path.read_text, files)) == settings
        assert "Traceback" not in service.log()


def test_the_worker_rewrites_hook_lines_that_start_python_and_keeps_the_users_own(tmp_path):
    installation = Installation(tmp_path / "tools", wheel_of("ada752c"))
    with installation.service() as service:
        shop = repository(tmp_path / "shop")
        theirs = {"type": "command", "command": "echo 'my | line'"}
        stop = {"hooks": [{"type": "command", "command": "starfleet hook guard"}]}
        project = write_json(shop / ".stand-in/settings.json", {"statusLine": theirs})
        service.fleet("install", "stand-in", "--project", shop, "--share-status-line")
        agent = Fake(service, worktree=shop)
        service.fleet("install", "claude")
        user = service.folder / "home/.claude/settings.json"
        before = json.loads(user.read_text())
        before["hooks"]["Stop"].insert(0, stop)
        write_json(user, before)

        upgrade(service, installation, build_wheel(tmp_path))

        until((service.home / "hooks/rewritten").exists, 60, service.log)
        for path in (project, user):
            assert f"{installation.fleet} hook" not in path.read_text()
        after = json.loads(user.read_text())
        assert (after["hooks"]["Stop"][0], after["permissions"]) == (stop, before["permissions"])
        service.handoff_is(agent.request("compact"), "done", seconds=60)
        service.fleet("uninstall", "stand-in", "--project", shop)
        assert json.loads(project.read_text()) == {"statusLine": theirs}
