"""A user's machine on which nothing of ours runs yet, and a terminal to type at."""

import json
import os
import pty
import select
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from fleet.client.http import Api
from tests.support import need, until
from tests.support.service import Service

REFUSES = "#!/bin/sh\nexit 1\n"


class Laptop(Service):
    """Its `systemctl` and `launchctl` refuse, so that no test reaches this machine's own."""

    def __init__(self, **more):
        super().__init__(**more)
        self.user_home = Path(self.env["HOME"])
        self.programs = self.folder / "bin"
        self.programs.mkdir()
        for name in ("FLEET_URL", "DATABASE_URL", "REDIS_URL"):
            self.env.pop(name, None)
        self.env["FLEET_PORT"] = str(self.port)
        self.env["PATH"] = f"{self.programs}:{self.env['PATH']}"
        self.env["XDG_RUNTIME_DIR"] = str(self.folder)
        for name in ("systemctl", "launchctl"):
            self.add_program(name, REFUSES)

    def add_program(self, name, text):
        (self.programs / name).write_text(text)
        (self.programs / name).chmod(0o755)

    def with_systemd(self):
        need("systemd-analyze", "apt-get install systemd")
        stand_in = Path(__file__).with_name("systemctl.py").read_text()
        self.add_program("systemctl", f"#!{sys.executable}\n{stand_in}")

    def __enter__(self):
        self.copy_a_migrated_database()
        return self

    def __exit__(self, *_):
        try:
            self.fleet("service", "uninstall")
        finally:
            super().__exit__()

    @property
    def api(self):
        return Api(self.url, json.loads((self.home / "client.json").read_text())["token"])

    def log(self):
        logs = [self.folder / "log", self.home / "service.log"]
        return "".join(each.read_text() for each in logs if each.exists())


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor = descriptor
        self.process = process
        self.printed = b""

    def text(self):
        with suppress(OSError):  # the program has ended
            while select.select([self.descriptor], [], [], 0)[0]:
                if not (more := os.read(self.descriptor, 65536)):
                    break
                self.printed += more
        return self.printed.decode(errors="replace")

    def shows(self, words, seconds=90):
        until(lambda: words in self.text(), seconds, self.text)

    def forget(self):
        self.text()
        self.printed = b""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def answer(self, question, line):
        self.shows(question)
        self.forget()
        self.type(f"{line}\n")

    def exit_code(self):
        until(lambda: self.text() and self.process.poll() is not None, 90, self.text)
        return self.process.returncode


@contextmanager
def terminal(argv, env, **options):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        argv,
        env=env | {"TERM": "xterm"},
        preexec_fn=lambda: os.login_tty(theirs),
        **options,
    )
    os.close(theirs)
    try:
        yield Terminal(ours, process)
    finally:
        process.kill()
        os.close(ours)
        process.wait()
