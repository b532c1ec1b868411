import json
import os
import shutil

import pytest

from tests.support import until
from tests.support.documents import git, repository
from tests.support.strays import Stray, usual_socket
from tests.support.worktrees import linked_worktree

pytestmark = pytest.mark.both_stacks(nightly=True)
SETTINGS = ".stand-in/settings.json"


def names_of(service):
    return {agent["name"] for agent in service.api.every("/agents", retired=True)}


def test_agents_are_found_named_and_adopted_once(service):
    socket = usual_socket(service, "default")
    main = repository(service.folder / "till")
    linked = linked_worktree(main, "till fix")
    Stray(service, socket=socket, worktree=main, where=["-n", "code review"])
    Stray(service, socket=socket, worktree=main, where=["-s", "payments"])
    Stray(service, socket=usual_socket(service, "other"), worktree=linked)
    inside = Stray(service, worktree=linked)
    script = Stray(service, "fleet-stand-in --print", socket=socket)
    until(lambda: "thinking" in script.screen())
    in_tmux = {"TMUX": f"{inside.socket},1,0"}
    before = names_of(service)

    listed = service.fleet("adopt", **in_tmux)
    assert listed.count("not adopted") == 4
    assert names_of(service) == before
    assert not (main / ".stand-in").exists()

    said = service.fleet("adopt", "--all", **in_tmux)
    new = {"code-review", "payments", "till-fix", "till-fix-2"}
    assert names_of(service) - before == new
    assert "Overnight" in said.split("\n\n")[-1] and "Overnight" not in listed
    assert all(f"fleet handoff request {name} --action restart" in said for name in new)
    assert service.state_of("/agents/till-fix", "ready")["worktree"] == str(linked)
    assert (linked / SETTINGS).exists()
    assert git(linked, "status", "--porcelain") == ""

    again = service.fleet("adopt", "--all", "--json")["items"]  # by now we know every socket
    assert {each["name"] for each in again if each["adopted"]} == new
    assert names_of(service) - before == new
    assert service.fleet("adopt", "--pane", "%0", "--json", code=1)["code"] == "pane-ambiguous"
    [meant] = service.fleet("adopt", "--pane", "%0", "--json", **in_tmux)["items"]
    assert meant["socket"] == str(inside.socket)


def test_one_that_is_refused_leaves_nothing_and_stops_no_other(service):
    broken = Stray(service)
    sound = Stray(service, socket=broken.socket)
    (broken.worktree / ".stand-in").mkdir()
    (broken.worktree / SETTINGS).write_text("{ not json")
    files = set(broken.worktree.iterdir())

    found = service.fleet("adopt", "--all", "--socket", broken.socket, "--json", code=1)["items"]

    assert [each["adopted"] for each in found] == [False, True]
    assert SETTINGS in found[0]["refusal"]["detail"]
    assert names_of(service) & {broken.name, sound.name} == {sound.name}
    assert set(broken.worktree.iterdir()) == files
    shutil.rmtree(broken.worktree / ".stand-in")
    assert broken.adopt()["name"] == broken.worktree.name


def test_an_agent_that_is_started_again_by_hand_keeps_its_name(service):
    agent = Stray(service)
    where = ("--socket", agent.socket, "--pane", agent.pane)
    service.fleet("adopt", *where, "--name", "chosen")
    agent.keys("C-d")
    service.state_of("/agents/chosen", "exited")
    os.utime(agent.worktree / SETTINGS, (0, 0))  # a process's start is known only to the second
    agent.keys("fleet-stand-in", "Enter")
    agent.shows("ready")

    found = agent.adopt()

    assert (found["name"], found["adopted"], found["notes"]) == ("chosen", True, [])


def test_no_secret_is_stored_and_a_restart_loses_none(service):
    line = "API_KEY=hunter2 fleet-stand-in --model big --api-key hunter3 --resume 7"
    agent = Stray(service, line)

    found = agent.adopt()
    agent.hand_off("restart")

    assert found["command"][1:4] == ["--model", "big", "--api-key"]
    assert found["withheld_flags"] == ["--api-key"]
    assert agent.process().cmdline()[2:] == ["--model", "big", "--api-key", "hunter3"]
    assert agent.process().environ()["API_KEY"] == "hunter2"
    backup = service.folder / f"{agent.name}.backup"
    service.fleet("backup", backup)
    kept = [backup, *(path for path in service.home.rglob("*") if path.is_file())]
    assert not any(b"hunter" in path.read_bytes() for path in kept)
    assert "hunter" not in json.dumps(found)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["--name", "x"], "invalid-request"),
        (["--all", "--name", "x"], "invalid-request"),
        (["--pane", "main:0"], "bad-pane"),
        (["--pane", "%99"], "no-such-pane"),
    ],
)
def test_a_request_that_names_no_agent_is_refused(service, words, code):
    assert service.fleet("adopt", *words, "--json", code=1)["code"] == code


def test_a_codex_on_its_shared_server_is_told_how_to_restart(service):
    """Any program of that name will do, and the real one would leave its server running."""
    rename = "cp $(command -v fleet-stand-in) codex && ./codex --model big"
    agent = Stray(service, rename)

    found = agent.adopt(code=1)

    assert found["refusal"]["code"] == "flag-missing"
    assert "codex resume ID --no-daemon --model big`" in found["refusal"]["detail"]
    assert (agent.worktree / ".codex/hooks.json").exists()  # so one restart is enough
    assert "no-such-agent" in service.fleet("attach", found["name"], code=1)
