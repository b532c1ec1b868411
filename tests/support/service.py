"""The real service in processes of its own, driven as its users drive it."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from fleet.client.http import Api
from fleet.client.supervisor import healthy
from fleet.errors import Problem
from fleet.home import fleet_program
from tests.support import free_port, stack, until

OPEN = ("queued", "sending")


class Service:
    """With `up`, one `fleet up`. Without, a web server and a worker that a test may kill."""

    defaults = {}

    def __init__(self, up=True, program=None, **env):
        self.folder = Path(tempfile.mkdtemp(prefix="fleet-")).resolve()  # short, for sockets
        self.home, self.port, self.program = (
            self.folder / "state",
            free_port(),
            program or fleet_program(),
        )
        self.url, self.up, self.processes, self.sockets = (
            f"http://127.0.0.1:{self.port}",
            up,
            {},
            set(),
        )
        (self.folder / "home").mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder / "home"),
            "LANG": "C.UTF-8",
            "FLEET_HOME": str(self.home),
            "FLEET_HOST": f"host-{secrets.token_hex(3)}",  # services may share one Redis
            "FLEET_URL": self.url,
            **self.defaults,
        }
        if "DATABASE_URL" not in env and (url := os.environ.get("TEST_DATABASE_URL")):
            self.env |= {
                "DATABASE_URL": stack.new_database(url),
                "REDIS_URL": os.environ["TEST_REDIS_URL"],
            }
        self.env |= {name: str(value) for name, value in env.items()}

    def __enter__(self):
        try:
            if self.up:
                self.start("up")
                until(lambda: "Sign in" in self.log(), 90, self.log)
            else:
                self.fleet("setup")
                self.start("worker")
                self.start("serve")
        except BaseException:
            self.__exit__()
            raise
        self.token = json.loads((self.home / "client.json").read_text())["token"]
        self.api = Api(self.url, self.token)
        if not self.up:
            until(lambda: any(c["ok"] for c in self.api.get("/doctor")["items"]), 60, self.log)
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.stop(name)
        for socket in {*self.sockets, self.home / "tmux.sock"}:
            self.end_tmux(socket)
        shutil.rmtree(self.folder, ignore_errors=True)

    def end_tmux(self, socket):
        """A runtime that outlives its terminal would go on using the processor."""
        command = ["tmux", "-S", socket, "display", "-p", "#{pid}"]
        if Path(socket).exists() and (
            pid := subprocess.run(command, capture_output=True).stdout.strip()
        ):
            with suppress(psutil.Error):
                server = psutil.Process(int(pid))
                for process in [*server.children(recursive=True), server]:
                    with suppress(psutil.Error):
                        process.kill()
        self.sockets.discard(socket)

    def start(self, name, *words, program=None, **env):
        usual = {"up": ["--port", str(self.port)], "serve": ["--bind", f"127.0.0.1:{self.port}"]}
        command = name.partition("-")[0]
        with (self.folder / "log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [*(program or [self.program]), command, *usual.get(command, []), *map(str, words)],
                env=self.env | env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        if command == "serve":
            until(self.answers, 60, self.log)
        return self.processes[name]

    def faulty_worker(self, fault):
        return [sys.executable, Path(__file__).with_name("faulty_worker.py"), fault]

    def answers(self):
        try:
            return Api(self.url, "none", 5).get("/whoami")
        except Problem as problem:
            return problem.status == 401

    def healthy(self):
        return healthy(self.url)

    def stop(self, name, sign=signal.SIGKILL):
        process = self.processes.pop(name)
        with suppress(psutil.Error):
            # Under `fleet up`, the children have groups of their own.
            groups = [child.pid for child in psutil.Process(process.pid).children()] * (
                name == "up"
            )
            for group in [process.pid, *groups * (sign == signal.SIGKILL)]:
                with suppress(ProcessLookupError):
                    os.killpg(group, sign)
        return process.wait(30)

    def log(self):
        return (self.folder / "log").read_text()

    def fleet(self, *words, code=0, stdin=None, cwd=None, **env):
        """Run the command. With `--json` among the words, return the parsed record."""
        done = subprocess.run(
            [self.program, *map(str, words)],
            env=self.env | env,
            cwd=cwd or self.folder,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in words else done.stdout + done.stderr

    def state_of(self, path, *states, seconds=30):
        """Wait until a send, a handoff or an agent is in one of `states`, and return it."""

        def reached():
            with suppress(Problem):
                return found if (found := self.api.get(path))["state"] in states else None

        def story():
            found = self.api.get(path)
            name = found.get("agent") or found["name"]
            sends = [
                (s["text"][:90], s["state"], s["detail"])
                for s in self.api.get("/sends", agent=name)["items"]
            ]
            return "\n".join(map(str, [*found.items(), *sends[:6], self.log()[-2000:]]))

        return until(reached, seconds, story)

    def send_is(self, send, *states, **more):
        return self.state_of(f"/sends/{send['id']}", *states, **more)

    def handoff_is(self, handoff, *states, **more):
        return self.state_of(f"/handoffs/{handoff['id']}", *states, **more)

    def refusal(self, path, body=None, api=None, **query):
        try:
            answer = (api or self.api).post(path, body, **query)
        except Problem as problem:
            return problem
        raise AssertionError(f"{path} was accepted: {answer}")
