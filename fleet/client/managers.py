"""What keeps `fleet up` running with no terminal: systemd, launchd, or else only a process."""

import getpass
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from fleet.errors import Problem
from fleet.home import home, write_file
from fleet.install import service_files
from fleet.terminal.lineage import key_of

ANSWER_SECONDS = 100  # systemd gives a service 90 to stop
STOP_SECONDS = 15


def run(*words: str) -> None:
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=ANSWER_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Problem("service-failed", f"{words[0]} did not answer: {error}") from error
    if done.returncode:
        raise Problem("service-failed", f"`{' '.join(words)}` failed: {done.stderr.strip()}")


def succeeds(*words: str) -> bool:
    with suppress(Problem):
        run(*words)
        return True
    return False


class Manager:
    label: str
    file: Path | None = None  # which has it started at login

    @property
    def is_installed(self) -> bool:
        return self.file is not None and self.file.exists()

    @property
    def log(self) -> str:
        return str(service_files.log_file())

    def text(self) -> str:
        return service_files.systemd_unit()

    def install(self) -> None:
        if self.file:
            write_file(self.file, self.text())

    def uninstall(self) -> None:
        if self.file:
            self.file.unlink(missing_ok=True)

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """It returns when the service has stopped, or if it was not running."""
        raise NotImplementedError

    def has_ended(self) -> bool:
        """Since `start`."""
        return False

    def outlook(self) -> str:
        return "It starts again whenever you log in."


class Systemd(Manager):
    label = "systemd"
    file: Path

    def __init__(self) -> None:
        self.unit = f"{service_files.name()}.service"
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = settings / "systemd/user" / self.unit

    @property
    def log(self) -> str:
        return f"journalctl --user -u {self.unit}"

    def install(self) -> None:
        super().install()
        run("systemctl", "--user", "enable", str(self.file))  # which reloads it too

    def uninstall(self) -> None:
        """Also from a shell that cannot reach systemd, so the link is removed by hand."""
        succeeds("systemctl", "--user", "disable", self.unit)
        link = self.file.with_name("default.target.wants") / self.unit
        link.unlink(missing_ok=True)
        super().uninstall()
        for folder in link.parents[:4]:
            with suppress(OSError):  # one that holds anything else stays
                folder.rmdir()
        succeeds("systemctl", "--user", "daemon-reload")

    def start(self) -> None:
        run("systemctl", "--user", "start", self.unit)

    def stop(self) -> None:
        succeeds("systemctl", "--user", "stop", self.unit)

    def has_ended(self) -> bool:
        return not succeeds("systemctl", "--user", "is-active", self.unit)

    def outlook(self) -> str:
        if Path("/var/lib/systemd/linger", getpass.getuser()).exists():
            return "It starts again at every boot."
        return (
            f"{super().outlook()} Logging out ends it, and the agents that it launched, "
            "unless you run: loginctl enable-linger"
        )


class Launchd(Manager):
    label = "launchd"
    file: Path

    def __init__(self) -> None:
        self.domain = f"gui/{os.getuid()}"
        self.job = f"{self.domain}/{service_files.name()}"
        self.file = Path.home() / "Library/LaunchAgents" / f"{service_files.name()}.plist"

    def text(self) -> str:
        return service_files.launch_agent()

    def start(self) -> None:
        run("launchctl", "bootstrap", self.domain, str(self.file))

    def stop(self) -> None:
        succeeds("launchctl", "bootout", self.job)
        deadline = time.monotonic() + STOP_SECONDS
        while succeeds("launchctl", "print", self.job) and time.monotonic() < deadline:
            time.sleep(0.2)


class Background(Manager):
    """As in a container, or under WSL without systemd."""

    label = "no service manager"

    def __init__(self) -> None:
        self.key_file = home() / "service.pid"  # with its start time, since an id is used again

    def start(self) -> None:
        from fleet.terminal.tmux import PRIVATE

        # As under a manager, its settings are the kept ones. It does get this shell's API keys.
        inherited = {name: value for name, value in os.environ.items() if not PRIVATE.match(name)}
        with service_files.log_file().open("w") as log:
            self.process = subprocess.Popen(
                service_files.command(),
                env=inherited | service_files.environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        write_file(self.key_file, key_of(self.process.pid))

    def stop(self) -> None:
        from fleet.client.supervisor import is_running

        key = self.key_file.read_text() if self.key_file.exists() else ""
        pid = key.partition("-")[0]
        if pid.isdecimal() and key_of(int(pid)) == key:
            os.kill(int(pid), signal.SIGTERM)
            deadline = time.monotonic() + STOP_SECONDS
            while is_running() and time.monotonic() < deadline:
                time.sleep(0.1)
        self.key_file.unlink(missing_ok=True)

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def outlook(self) -> str:
        return "Nothing here starts programs at login. After a reboot, run: fleet service restart"


def native() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def current() -> Manager:
    """The system's own, if this user has one running. Over ssh or in a container there may be none."""
    manager = native()
    probe = ["systemctl", "--user", "show-environment"]
    if isinstance(manager, Launchd):
        probe = ["launchctl", "print", manager.domain]
    return manager if shutil.which(probe[0]) and succeeds(*probe) else Background()
