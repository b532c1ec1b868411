"""Stands in for `systemctl --user`, since no test may use this machine's systemd.

The real `systemd-analyze` reads the unit. This runs the command and the environment that it found,
and stops the main process alone, as it must have found `KillMode=process` to say.
"""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

UNITS = Path.home() / ".config/systemd/user"
PID_FILE = Path(os.environ["XDG_RUNTIME_DIR"], "main.pid")


def main_process():
    with suppress(OSError, psutil.Error):
        process = psutil.Process(int(PID_FILE.read_text()))
        return process if process.status() != psutil.STATUS_ZOMBIE else None


def start(name):
    verify = ["systemd-analyze", "--user", "verify", UNITS / name]
    verified = subprocess.run(verify, capture_output=True, text=True)
    if verified.returncode or name in verified.stderr:
        sys.exit(verified.stderr)
    verbose = os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    dump = subprocess.run(verify, env=verbose, capture_output=True, text=True).stdout
    assert "KillMode: process" in dump
    env = dict(re.findall(r"(?m)^\s*Environment: (\w+)=(.*)", dump))
    [line] = re.findall(r"Command Line: (.*)", dump)
    argv = [word.replace("\\$\\$", "$") for word in shlex.split(line)]
    with PID_FILE.with_name("log").open("a") as log:
        process = subprocess.Popen(
            argv,
            env=env | {"HOME": str(Path.home())},
            cwd=Path.home(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    PID_FILE.write_text(str(process.pid))


match sys.argv[1:]:
    case ["--user", "enable", path]:
        link = UNITS / "default.target.wants" / Path(path).name
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(path)
    case ["--user", "start", name]:
        start(name)
    case ["--user", "stop", _]:
        if process := main_process():
            process.terminate()
        while main_process():
            psutil.wait_procs([process], timeout=0.1)
    case ["--user", "is-active", _]:
        sys.exit(0 if main_process() else 3)
    case ["--user", "show-environment" | "daemon-reload"] | ["--user", "disable", _]:
        pass
    case _:
        sys.exit("Unknown command verb.")
