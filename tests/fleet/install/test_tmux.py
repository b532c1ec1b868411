"""The status segment and the keys, in a real tmux, beside a user's own settings."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from fleet.install import tmux
from tests.support import until
from tests.support.laptop import Laptop, terminal
from tests.support.panes import Fake
from tests.support.strays import usual_socket

THEIRS = "set -g status-right '#[fg=red]$USER, {mine} %H ##1'\nbind S display mine\n"
OTHER_VERSIONS = [
    pytest.param(each / "bin", id=each.name, marks=pytest.mark.nightly)
    for each in sorted(Path(tempfile.gettempdir()).glob("fleet-ci-tools-tmux/*"))
]
PREFIX = "\x02"


def run_tmux(laptop, socket, *words):
    laptop.sockets.add(socket)
    command = ["tmux", "-u", "-S", socket, *words]
    return subprocess.check_output(command, env=laptop.env, text=True).strip()


@pytest.mark.parametrize("programs", [None, *OTHER_VERSIONS])
def test_it_goes_in_beside_a_users_settings_and_comes_out_clean(programs):
    with Laptop() as laptop:
        laptop.env["FLEET_HOME"] = str(laptop.folder / "o'n [#1] (100%)")
        laptop.env["PATH"] = ":".join(map(str, filter(None, [programs, laptop.env["PATH"]])))
        conf = laptop.user_home / ".tmux.conf"
        conf.write_text(THEIRS)
        running, later = (usual_socket(laptop, name) for name in ("default", "later"))

        def settings(socket):
            return [run_tmux(laptop, socket, *words) for words in (["show", "-g"], ["list-keys"])]

        run_tmux(laptop, running, "new-session", "-d")
        before = settings(running)
        assert "Prefix S is yours" in laptop.fleet("tmux", "install")
        installed = settings(running)
        laptop.fleet("tmux", "install")
        run_tmux(laptop, running, "source-file", conf)
        run_tmux(laptop, later, "new-session", "-d")
        assert settings(running) == settings(later) == installed != before
        with terminal(["tmux", "-S", later, "attach"], laptop.env) as person:
            person.shows("fleet: unknown", 20)
            person.shows("{mine}")

        laptop.fleet("tmux", "uninstall")
        assert settings(running) == settings(later) == before
        assert conf.read_text() == THEIRS
        assert laptop.fleet("tmux", "uninstall").startswith("Nothing changed.")


@pytest.fixture
def conf(fleet, monkeypatch, tmp_path):
    monkeypatch.setenv("TMUX_TMPDIR", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    Path.home().mkdir()
    return Path.home() / ".tmux.conf"


@pytest.mark.parametrize("theirs", [b"", b"set a b", b"set a b\n\n", b"\xef\xbb\xbf# \xe9\r\n"])
def test_a_linked_file_comes_back_byte_for_byte_with_what_was_added_since(fleet, conf, theirs):
    real = Path.home() / "dotfiles"
    real.write_bytes(theirs)
    link = Path.home() / ".config/tmux/tmux.conf"
    link.parent.mkdir(parents=True)
    link.symlink_to(real)
    fleet("tmux", "install")
    assert b"source-file" in real.read_bytes() and not conf.exists()
    fleet("tmux", "uninstall")
    assert real.read_bytes() == theirs and link.is_symlink()

    fleet("tmux", "install")
    real.write_bytes(real.read_bytes() + b"set c d\n")
    fleet("tmux", "uninstall")
    assert real.read_bytes().splitlines() == [*theirs.splitlines(), b"set c d"]


def test_a_file_that_we_made_goes_and_a_bad_key_makes_none(fleet, conf):
    assert "two different keys" in fleet("tmux", "install", "--next-key", "x; kill-server", code=1)
    assert fleet("tmux", "install", "--print").startswith("source-file") and not conf.exists()
    fleet("tmux", "install")
    assert conf.exists()
    fleet("tmux", "uninstall")
    assert not conf.exists()


def segment_in(home):
    said = subprocess.check_output(["sh", home / "tmux/fleet.sh", "segment"], text=True)
    return said.replace("#[reverse]", "").replace("#[noreverse]", "").strip()


def test_a_line_that_has_run_out_does_not_say_that_all_is_well(fleet, conf):
    fleet("tmux", "install")
    for seconds, said in [(60, "fleet: ok"), (-2, "fleet: unknown")]:
        tmux.status_file().write_text(f"{os.getpid()} {int(time.time()) + seconds} 0\n")
        assert segment_in(tmux.folder().parent) == said


def test_the_segment_counts_and_the_keys_lead_to_whoever_needs_a_person():
    with Laptop() as laptop:
        laptop.fleet("service", "install")
        socket = usual_socket(laptop, "default")
        calm, first, second = (
            Fake(laptop, socket=socket, name=each) for each in ("calm", "a", "b")
        )
        apart = Fake(laptop, name="apart")
        laptop.fleet("tmux", "install")
        until(lambda: segment_in(laptop.home) == "fleet: ok", 40)

        def watched(agent):
            return agent.tmux("list-clients", "-F", "#{pane_id}") == agent.pane

        with terminal(["tmux", "-S", socket, "attach", "-t", "calm"], laptop.env) as person:
            person.shows("fleet: ok")
            person.type(f"{PREFIX}N")
            person.shows("Nothing needs you.")
            for agent in (first, second):
                agent.kill()
                agent.needs("crashed")
            until(lambda: segment_in(laptop.home) == "fleet: 2 need you")
            for agent in (first, second, first):
                person.type(f"{PREFIX}N")
                until(lambda: watched(agent), 30, person.text)  # noqa: B023
            assert calm.tmux("list-panes", "-a", "-F", "#{pane_in_mode}").split() == ["0"] * 3

            person.type(f"{PREFIX}S")
            person.shows("Needs you:")
            person.type("q\n")
            for agent in (first, second):
                laptop.fleet("agent", "retire", agent.name)
            apart.kill()
            apart.needs("crashed")
            assert laptop.fleet("next", "--json")["agent"] == "apart"
            person.type(f"{PREFIX}N")
            until(lambda: watched(apart), 30, person.text)

        laptop.fleet("service", "uninstall")
        until(lambda: segment_in(laptop.home) == "fleet: not running")
