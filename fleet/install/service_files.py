"""What systemd and launchd are told, so that they run `fleet up` at login."""

import hashlib
import os
import plistlib
import re
from pathlib import Path

from fleet.home import fleet_program, home, usual_home
from fleet.terminal import runtimes

# Where programs, tmux's sockets and the way out to the network are found. No API key is among them.
INHERITED = """
    LANG LC_ALL LC_CTYPE SHELL TZ TMUX_TMPDIR XDG_CONFIG_HOME XDG_DATA_HOME WORKPAD_FOLDER
    http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY SSL_CERT_FILE REQUESTS_CA_BUNDLE
"""
UNIT = """\
# `fleet service install` writes this anew. Add your own lines with: systemctl --user edit {name}
[Unit]
Description=Fleet Handoffs

[Service]
ExecStart=/usr/bin/env {command}
{environment}
SyslogIdentifier=fleet
Restart=always
RestartSec=5
# The tmux servers that it starts, and their agents, stay in this unit's group of processes.
# They must outlast it, must not end it by running out of memory, and need many threads.
KillMode=process
OOMPolicy=continue
TasksMax=infinity

[Install]
WantedBy=default.target
"""


def name() -> str:
    """Each FLEET_HOME has a service of its own."""
    if home().resolve() == usual_home().resolve():
        return "fleet-handoffs"
    return f"fleet-handoffs-{hashlib.sha256(os.fsencode(home().resolve())).hexdigest()[:8]}"


def command() -> list[str]:
    return [fleet_program(), "up", "--no-link"]


def log_file() -> Path:
    return home() / "service.log"


def environment() -> dict[str, str]:
    """A service manager's own PATH has neither Homebrew's tmux nor the agents' CLIs."""
    names = [*INHERITED.split(), *runtimes.folder_variables()]
    found = {each: os.environ[each] for each in names if os.environ.get(each)}
    folders = dict.fromkeys(each for each in os.get_exec_path() if each.startswith("/"))
    return found | {"PATH": os.pathsep.join(folders), "FLEET_HOME": str(home())}


def systemd_unit() -> str:
    """`env` comes first because systemd refuses a program with a quote in its own path."""
    words = [for_systemd(word).replace("$", "$$") for word in command()]
    lines = [f"Environment={for_systemd(f'{key}={value}')}" for key, value in environment().items()]
    return UNIT.format(name=name(), command=" ".join(words), environment="\n".join(lines))


def for_systemd(word: str) -> str:
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return '"{}"'.format(escaped.replace("%", "%%"))


def launch_agent() -> str:
    job = {
        "Label": name(),
        "ProgramArguments": command(),
        "EnvironmentVariables": environment(),
        "RunAtLoad": True,
        "KeepAlive": True,
        "AbandonProcessGroup": True,  # tmux servers and their agents outlast it
        "ProcessType": "Interactive",  # or they would be throttled along with it
        "StandardOutPath": str(log_file()),
        "StandardErrorPath": str(log_file()),
    }
    return plistlib.dumps(job).decode()
