"""Launching and typing on the oldest tmux that we support, on 3.4, and on the newest."""

import os
import signal
import tempfile
from pathlib import Path

import psutil
import pytest

from fleet.terminal.tmux import Tmux, TmuxError
from tests.support import until
from tests.support.documents import repository
from tests.support.service import Service

VERSIONS = {"3.2a": "tmux=3.2a", "3.4": "tmux=3.4", "newest": "tmux"}
OBSOLETE_CONFIG = "set -g status-utf8 on\nset -g base-index 1\n"
TITLES = [
    "a $word",
    "\\$word ${x} $1",
    "#[fg=red] x",
    "##[a,b] #",
    "#{pid} #(date) a,b} %d",
    "台 ✳",
]


@pytest.fixture(params=VERSIONS)
def search_path(request, monkeypatch):
    prefix = Path(tempfile.gettempdir(), "fleet-ci-tools-tmux", request.param)
    if not (prefix / "bin/tmux").exists():
        install = f"micromamba create -p {prefix} -c conda-forge {VERSIONS[request.param]}"
        pytest.skip(f"tmux {request.param} is missing: {install}")
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")


@pytest.fixture
def tmux(search_path, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".tmux.conf").write_text(OBSOLETE_CONFIG)
        monkeypatch.setenv("HOME", folder)
        server = Tmux(f"{folder}/tmux.sock", timeout=20)
        yield server
        server.call("kill-server")


def look(tmux, pane_id):
    return tmux.look([pane_id])[pane_id]


def set_title(tmux, pane_id, title):
    """As a program in the pane does."""
    terminal = tmux.run(f"display -p -t {pane_id} '#{{pane_tty}}'").strip()
    Path(terminal).write_text(f"\x1b]2;{title}\x07")
    until(lambda: look(tmux, pane_id).fields["pane_title"] == title, what=title)


def start_cat(tmux, name="cat", folder="/", tag="first", reuse=""):
    pane_id = tmux.start(name, folder, ["cat"], {"FLEET_TOKEN": "secret"}, tag, reuse)
    until(lambda: look(tmux, pane_id).fields["pane_current_command"] == "cat")
    return pane_id


def test_an_agent_is_launched_and_takes_a_prompt_despite_an_obsolete_option(search_path):
    with Service() as service:
        Path(service.env["HOME"], ".tmux.conf").write_text(OBSOLETE_CONFIG)
        where = ["--runtime", "stand-in", "--worktree", repository(service.folder / "shop")]
        agent = service.fleet("launch", "ada", *where, "--json", CODEX_HOME="/elsewhere")
        service.state_of("/agents/ada", "ready")
        tmux = Tmux(agent["socket"], timeout=20)
        set_title(tmux, agent["pane"], "#[bold] Fix $HOME")
        send = service.api.post("/sends", {"agent": "ada", "text": "Round $total; #{x} 台帳"})
        service.send_is(send, "delivered")
        pane = look(tmux, agent["pane"])
        assert "Round $total; #{x} 台帳" in pane.capture
        assert psutil.Process(pane.pid).environ()["CODEX_HOME"] == "/elsewhere"


def test_a_key_is_sent_under_any_title_and_not_once_it_has_changed(tmux):
    pane_id = start_cat(tmux)
    for title in TITLES:
        set_title(tmux, pane_id, title)
        seen = look(tmux, pane_id)
        assert tmux.press(seen, "BSpace"), title
        set_title(tmux, pane_id, title + "#")
        assert not tmux.press(seen, "BSpace"), title


def test_a_pane_starts_in_its_folder_keeps_its_token_and_is_found_by_its_tag(tmux, tmp_path):
    folder = tmp_path / "a $shop, #[1] #{x}"
    folder.mkdir()
    assert tmux.tagged("ada:1") is None
    other = start_cat(tmux)
    pane_id = start_cat(tmux, folder=str(folder), tag="ada:1")
    assert tmux.tagged("ada:1") == pane_id != other
    pane = tmux.panes.get(pane_id=pane_id)
    assert pane.pane_current_path == str(folder)
    assert psutil.Process(int(pane.pane_pid)).environ()["FLEET_TOKEN"] == "secret"
    assert "secret" not in tmux.run(f"show-environment -t '{pane.session_id}'")


def test_a_dead_pane_is_used_again_and_a_live_one_never(tmux):
    pane_id = start_cat(tmux)
    with pytest.raises(TmuxError, match="still active"):
        start_cat(tmux, tag="second", reuse=pane_id)
    assert tmux.tagged("second") is None
    tmux.press(look(tmux, pane_id), "C-d")
    until(lambda: look(tmux, pane_id).flag("pane_dead"))
    assert tmux.tagged("first") is None
    assert start_cat(tmux, tag="second", reuse=pane_id) == tmux.tagged("second") == pane_id


def test_a_server_that_someone_started_with_a_bad_config_can_be_looked_at(tmux):
    tmux.call("new-session", "-d", "cat")
    assert list(tmux.look(["%0"])) == ["%0"]


def test_listing_a_frozen_server_gives_up(tmux):
    server_pid, _ = look(tmux, start_cat(tmux)).server
    os.kill(server_pid, signal.SIGSTOP)
    try:
        with pytest.raises(TmuxError, match="did not answer"):
            Tmux(tmux.socket_path, timeout=0.2).tagged("first")
    finally:
        os.kill(server_pid, signal.SIGCONT)
