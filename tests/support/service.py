"""The real service in processes of its own, driven as its users drive it."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

import psutil

from fleet.client.http import Api
from fleet.client.supervisor import PARENT_VARIABLE, healthy
from fleet.errors import Problem
from fleet.home import fleet_program
from fleet.terminal.processes import Process
from tests.support import free_port, migrated, stack, until


def kill_with_descendants(pid):
    """It waits for their ends: a tmux server that is dying still takes a client, and fails it."""
    killed = []
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [*parent.children(recursive=True), parent]:
            with suppress(psutil.Error):
                killed.append(Process.of(process))
                process.kill()
    until(lambda: not any(each.is_alive() for each in killed))


class Service:
    """With `up`, one `fleet up`. Without, a web server and a worker that a test may kill."""

    def __init__(self, up=True, program=None, recovers=False, **env):
        self.folder = Path(tempfile.mkdtemp(prefix="fleet-")).resolve()  # short, for sockets
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)  # if never entered
        self.home = self.folder / "state"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.program = program or fleet_program()
        self.up = up
        self.recovers = recovers  # as a new install does, so it is set up for real
        self.processes = {}
        self.sockets = set()
        (self.folder / "home").mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder / "home"),
            "LANG": "C.UTF-8",
            "TMUX_TMPDIR": str(self.folder),  # or looking for agents would reach the user's own
            "FLEET_HOME": str(self.home),
            "FLEET_HOST": f"host-{secrets.token_hex(3)}",  # services may share one Redis
            "FLEET_URL": self.url,
        }
        if "DATABASE_URL" not in env and "TEST_DATABASE_URL" in os.environ:
            self.env["DATABASE_URL"] = stack.new_database(os.environ["TEST_DATABASE_URL"])
            self.env["REDIS_URL"] = os.environ["TEST_REDIS_URL"]
        self.env |= {name: str(value) for name, value in env.items()}

    def __enter__(self):
        try:
            if self.up:
                self.copy_a_migrated_database()
                self.start("up")
                until(lambda: "Sign in" in self.log(), 90, self.log)
            else:
                self.set_up()
                self.start("worker")
                self.start("serve", **{PARENT_VARIABLE: str(os.getpid())})  # as `fleet up` does
        except BaseException:
            self.__exit__()
            raise
        self.token = json.loads((self.home / "client.json").read_text())["token"]
        self.api = Api(self.url, self.token)
        if not self.up:
            until(self.has_worker, 60, self.log)
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.stop(name)
        for socket in {*self.sockets, self.home / "tmux.sock"}:
            self.end_tmux(socket)
        shutil.rmtree(self.folder, ignore_errors=True)

    def set_up(self):
        if not self.copy_a_migrated_database():
            self.fleet("setup")

    def copy_a_migrated_database(self):
        """Only a database that the test has filled, or another version's, is migrated for real."""
        database_url = self.env.get("DATABASE_URL")
        is_usual = self.program == fleet_program() and not self.recovers
        if not is_usual or not migrated.is_untouched(self.home, database_url):
            return False
        migrated.copy_to(self.home, database_url, self.url)
        return True

    def retire_everyone(self):
        for agent in list(self.api.every("/agents")):
            self.api.post(f"/agents/{agent['name']}/retire")

    def end_tmux(self, socket):
        """A runtime that outlives its terminal would go on using the processor."""
        command = ["tmux", "-S", socket, "display", "-p", "#{pid}"]
        if Path(socket).exists():
            pid = subprocess.run(command, capture_output=True).stdout.strip()
            if pid:
                kill_with_descendants(int(pid))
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

    def has_worker(self):
        return any(check["ok"] for check in self.api.get("/doctor")["items"])

    def healthy(self):
        return healthy(self.url)

    def stop(self, name, sign=signal.SIGKILL):
        process = self.processes.pop(name)
        groups = [process.pid]
        if name == "up" and sign == signal.SIGKILL:  # its children have groups of their own
            with suppress(psutil.Error):
                groups += [child.pid for child in psutil.Process(process.pid).children()]
        for group in groups:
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
                found = self.api.get(path)
                return found if found["state"] in states else None

        def story():
            found = self.api.get(path)
            name = found.get("agent") or found["name"]
            sends = [
                (send["text"][:90], send["state"], send["detail"])
                for send in self.api.get("/sends", agent=name)["items"]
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
