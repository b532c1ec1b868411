"""A host comes back after a reboot."""

import shutil
import signal

import pytest

from fleet.attention import recovery_prompts
from tests.support import until
from tests.support.panes import Real
from tests.support.service import Service


@pytest.mark.guarantee(7, 8)
def test_after_a_reboot_each_returns_to_its_own_conversation():
    """They share a folder. `test_night` has the same for Codex, with tmux killed."""
    with Service() as service:
        lab = Real(service, "claude", bind=False)  # its tmux holds the mock model
        socket = service.folder / "tmp/fleet.sock"
        socket.parent.mkdir()
        service.sockets.add(socket)
        names = ["basket", "checkout"]
        for name in names:
            where = {"name": name, "worktree": str(lab.worktree), "socket": str(socket)}
            service.api.post("/launches", where | lab.launch_settings())
            service.api.post("/sends", {"agent": name, "text": f"Yours is the {name}. SLOW 300"})
            lab.turn_with(f"Yours is the {name}.")
        service.fleet("recovery", "auto")

        service.stop("up", signal.SIGKILL)
        service.end_tmux(socket)
        shutil.rmtree(socket.parent)
        service.sockets.add(socket)
        service.start("up")

        def resumed():
            turns = [each for each in lab.requests() if recovery_prompts.RESUMED in each["prompt"]]
            return turns if len(turns) == len(names) else None

        told = ["\n".join(turn["context"]) for turn in until(resumed, 120, service.log)]
        heard = [[name for name in names if f"Yours is the {name}." in each] for each in told]
        assert sorted(heard) == [["basket"], ["checkout"]]
        episodes = service.api.get("/attention", all=True)["items"]
        gone = [each["agent"] for each in episodes if each["kind"] == "gone"]
        assert sorted(gone) == names
