"""Knowing a runtime's process however it was installed, and starting its like again."""

import json
import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest

from fleet import home
from fleet.terminal import lineage, processes, runtimes
from fleet.terminal.processes import Process
from tests.support import until


@pytest.mark.parametrize(
    ("line", "runtime"),
    [
        ("claude --model opus", "claude"),
        ("/home/dev/.local/share/claude/versions/2.1.358", "claude"),
        ("/nix/store/a1-claude-code-2.1/bin/.claude-wrapped", "claude"),
        ("/nix/store/a1-claude-code-2.1/bin/..claude-wrapped-wrapped", "claude"),
        ("/nix/store/a1-glibc/lib/ld-linux-x86-64.so.2 --library-path /lib /opt/claude", "claude"),
        ("node --require /x/patch.js /lib/node_modules/@anthropic-ai/claude-code/cli.js", "claude"),
        ("/opt/homebrew/Caskroom/codex/0.177.3/codex-aarch64-apple-darwin", "codex"),
        ("node /home/dev/.nvm/versions/node/v22.1.0/bin/codex --no-daemon", "codex"),
        ("bun run /home/dev/.bun/bin/gemini", "gemini"),
        ("node --no-warnings /libexec/node_modules/@google/gemini-cli/dist/index.js", "gemini"),
        ("vim claude", None),
        ("less /home/dev/.local/share/claude/versions/2.1.358", None),
        ("bash /home/dev/bin/claude", None),
        ("node /home/dev/codex/index.js gemini", None),
        ("nodemon claude", None),
        ("claude-monitor", None),
        ("node", None),
        ("", None),
    ],
)
def test_a_command_line_is_of_one_runtime_or_of_none(line, runtime):
    found = [each.name for each in runtimes.every() if each.runs(shlex.split(line))]
    assert found == ([runtime] if runtime else [])


def test_a_runtime_is_found_behind_a_wrapper_script_and_a_link_of_another_name(tmp_path):
    program = tmp_path / "claude/versions/2.1.358"
    program.parent.mkdir(parents=True)
    shutil.copy(shutil.which("dash") or shutil.which("bash"), program)
    (tmp_path / "assistant").symlink_to(program)
    script = f"{tmp_path}/assistant -c 'read line'; true"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE) as wrapper:
        process, argv = until(lambda: processes.below(wrapper.pid, runtimes.get("claude")))
        assert process.pid != wrapper.pid
        assert argv[0] == f"{tmp_path}/assistant"
        assert processes.below(wrapper.pid, runtimes.get("codex")) is None


def test_the_conversations_of_many_launchers_are_found_in_one_reading_of_the_machine(tmp_path):
    launchers = []
    with ExitStack() as running:
        for number in range(3):
            rollout = tmp_path / f"rollout-{number}.jsonl"
            rollout.write_text(json.dumps({"payload": {"id": number, "source": "cli"}}) + "\n")
            argv = ["sh", "-c", """sh -c 'exec 3<"$0"; echo; read line' "$0"; true""", rollout]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            launcher = running.enter_context(subprocess.Popen(argv, **pipes))
            launcher.stdout.readline()
            launchers.append(psutil.Process(launcher.pid))

        def conversations(runtime):
            children_of = processes.census()
            return [processes.conversation_of(each, runtime, children_of) for each in launchers]

        with mock.patch.object(psutil, "pids", wraps=psutil.pids) as readings:
            assert conversations(runtimes.get("gemini")) == [None] * 3
            assert readings.call_count == 0
            assert [each.id for each in conversations(runtimes.get("codex"))] == ["0", "1", "2"]
            assert readings.call_count == 1


@pytest.mark.parametrize(
    ("runtime", "running", "restart"),
    [
        ("claude", "claude --model opus 'Fix the cart'", "claude --model opus"),
        ("claude", "claude --verbose fix -c", "claude --verbose"),
        ("claude", "claude --resume 9e40 --fork-session --effort=high", "claude --effort=high"),
        ("claude", "claude -r --add-dir a b -w task -- -x", "claude --add-dir a b"),
        ("claude", "claude --system-prompt '- Be brief'", "claude --system-prompt '- Be brief'"),
        ("claude", "/share/claude/versions/2.1.358 --ide", "claude --ide"),
        ("codex", "node /bin/codex --no-daemon -c a=1 hello", "/bin/codex --no-daemon -c a=1"),
        ("codex", "codex resume --last -m big -i a.png b.png", "codex --no-daemon -m big"),
        ("codex", "codex --search fork 01a2 'Go on'", "codex --no-daemon --search"),
        ("gemini", "node --max-old-space-size=9 /b/gemini.js -y hello", "gemini -y"),
        ("gemini", "gemini -i 'Go on' -r latest -m pro", "gemini -m pro"),
    ],
)
def test_a_restart_keeps_flags_and_drops_the_conversation(runtime, running, restart):
    assert runtimes.get(runtime).restart_command(shlex.split(running)) == shlex.split(restart)


@pytest.mark.parametrize(
    ("given", "revived"),
    [
        ("codex -m big", "codex resume ID {quiet} --no-daemon -m big"),
        ("./start.sh big", "./start.sh big --no-daemon {quiet} resume ID"),
        ("sh start.sh", "sh start.sh --no-daemon {quiet} resume ID"),
        ("npx @openai/codex", "npx @openai/codex --no-daemon {quiet} resume ID"),
    ],
)
def test_a_script_gets_our_flags_after_its_own_words(given, revived):
    codex = runtimes.get("codex")
    quiet = " ".join(word for flag in codex.unattended_flags for word in flag)
    stored = codex.with_required_flags(given.split())
    assert codex.with_required_flags(stored) == stored
    command = codex.unattended(codex.revival_command(stored, "ID"))
    assert command == revived.format(quiet=quiet).split()


@pytest.mark.parametrize("flag", ["-C shop", "--cd=shop", "--cd /srv/shop"])
def test_codex_works_where_its_flag_says_and_a_restart_begins_there(flag):
    codex = runtimes.get("codex")
    argv = shlex.split(f"codex --no-daemon {flag}")
    assert codex.working_folder(argv, "/srv") == "/srv/shop"
    assert codex.restart_command(argv) == ["codex", "--no-daemon"]


def test_a_process_is_still_itself_after_the_clock_is_set(monkeypatch):
    before = Process.of(psutil.Process())
    create_time = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda self: create_time(self) + 3600)
    assert before.find() is not None


@pytest.mark.parametrize(("platform", "later"), [("darwin", "desk.local"), ("linux", "guest-12")])
def test_a_mac_keeps_its_name_on_another_network(monkeypatch, tmp_path, platform, later):
    monkeypatch.setenv("FLEET_HOME", str(tmp_path))
    monkeypatch.delenv("FLEET_HOST", raising=False)
    monkeypatch.setattr(home, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(nodename="desk.local"))
    assert home.host_name() == "desk.local"
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(nodename="guest-12"))
    assert home.host_name() == later


def test_ancestors_are_found_where_listing_processes_is_forbidden(monkeypatch):
    def forbidden():
        raise PermissionError

    monkeypatch.setattr(psutil, "pids", forbidden)

    assert lineage.from_psutil()[0][0] == lineage.key_of(os.getppid())


def test_a_process_that_is_exiting_on_macos_has_nothing_to_read(monkeypatch):
    def exiting(_process):
        raise SystemError

    monkeypatch.setattr(psutil.Process, "cmdline", exiting)
    monkeypatch.setattr(psutil.Process, "environ", exiting)

    assert processes.argv(psutil.Process()) == []
    assert processes.Process.of(psutil.Process()).environment() == {}
