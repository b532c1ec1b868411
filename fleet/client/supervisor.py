"""`fleet up`: the web server and a worker, kept running until Ctrl-C."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from fleet.client import identity
from fleet.client.http import Api
from fleet.errors import Problem
from fleet.home import home, locked, make_private

FLEET = [sys.executable, "-P", "-m", "fleet.client"]
SETUP_LOCK = "setup.lock"
START_SECONDS = 60
STOP_SECONDS = 4
PARENT_VARIABLE = "FLEET_SUPERVISOR"


@contextmanager
def only_one() -> Iterator[None]:
    make_private()
    path = home() / "up.lock"
    path.touch(mode=0o600)
    with path.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            where = "another terminal"
            with suppress(Problem, KeyError):
                where = identity.stored()["url"]
            detail = f"`fleet up` is already running, at {where}. For a link, run `fleet login`."
            raise Problem("already-running", detail) from None
        yield


def is_setting_up() -> bool:
    try:
        with (home() / SETUP_LOCK).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def is_running() -> bool:
    if not home().exists():
        return False
    try:
        with only_one():
            return False
    except Problem:
        return True


def free_port(port: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            detail = f"Port {port} is in use or not allowed ({error}). Choose another with --port, or with `fleet settings set FLEET_PORT`."
            raise Problem("port-busy", detail) from error
        return int(probe.getsockname()[1])


def run_or_exit(*words: str, env: dict[str, str] | None = None) -> None:
    """Run another `fleet` command. If it fails, it has already said why."""
    if subprocess.run([*FLEET, *words], env=env, check=False).returncode:
        raise SystemExit(1)


def is_supervised() -> bool:
    return PARENT_VARIABLE in os.environ


def follow_parent() -> None:
    """In a child: stop when `fleet up` is killed outright, so that nothing keeps its port."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.killpg(0, signal.SIGKILL)

    if is_supervised():
        parent = int(os.environ.pop(PARENT_VARIABLE))
        threading.Thread(target=watch, args=[parent], daemon=True).start()


class Child:
    def __init__(self, words: list[str], env: dict[str, str]) -> None:
        self.words = words
        self.env = env
        self.start()

    def start(self) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [*FLEET, *self.words], env=self.env, stdin=subprocess.DEVNULL, start_new_session=True
        )

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def revive(self) -> None:
        has_stopped = self.process.poll() is not None
        has_rested = time.monotonic() - self.started > 1
        if has_stopped and has_rested:
            self.signal(signal.SIGKILL)  # whatever it left behind
            print(f"`fleet {self.words[0]}` stopped; starting it again.", file=sys.stderr)
            self.start()


def healthy(url: str) -> bool:
    import http.client

    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=2)
    with suppress(OSError, http.client.HTTPException):
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    return False


def up(port: int, when_ready: Callable[[Api], None]) -> None:
    if not shutil.which("tmux"):
        print("tmux is missing, so only manual agents will work. Install tmux.", file=sys.stderr)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as `nohup` leaves it
        signal.signal(signal.SIGHUP, lambda *_: stop.set())
    with only_one():
        address = f"127.0.0.1:{free_port(port)}"
        url = f"http://{address}"
        env = os.environ | {"FLEET_URL": url}
        followed = env | {PARENT_VARIABLE: str(os.getpid())}
        # Meanwhile the web server imports its libraries, and reads no settings and no database.
        with locked(home() / SETUP_LOCK):
            server = Child(["serve", "--bind", address], followed)
            try:
                run_or_exit("setup", env=env)
            except BaseException:
                server.signal(signal.SIGKILL)
                server.process.wait()
                raise
        children = [server, Child(["worker"], followed)]
        try:
            supervise(children, stop, url, when_ready)
        finally:
            # Every step is recorded before it is taken, so a child that lingers can be killed.
            for child in children:
                child.process.terminate()
            deadline = time.monotonic() + STOP_SECONDS
            for child in children:
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(max(0, deadline - time.monotonic()))
                child.signal(signal.SIGKILL)
                child.process.wait()


def supervise(
    children: list[Child], stop: threading.Event, url: str, when_ready: Callable[[Api], None]
) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not healthy(url):
        if stop.wait(0.1):
            return
        if time.monotonic() > deadline:
            raise Problem("start-failed", "The service did not come up. See above.")
        for child in children:
            child.revive()

    when_ready(Api(url, identity.stored()["token"]))
    while not stop.wait(0.5):
        for child in children:
            child.revive()


def print_a_link(api: Api) -> None:
    link = api.post("/sign-in-links")["link"] or "run `fleet login` for a link"
    print(f"Fleet Handoffs is running. Ctrl-C stops it.\nSign in (works once): {link}", flush=True)


def print_the_address(api: Api) -> None:
    print(f"Fleet Handoffs is running, at {api.url}.", flush=True)
