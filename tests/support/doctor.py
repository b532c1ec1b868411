"""Asking doctor about one agent, and doing what it says."""

import json
import re
import shlex
from contextlib import contextmanager

from fleet.terminal import processes, runtimes
from tests.support import until


def check_of(agent):
    checks = agent.service.api.get("/doctor")["items"]
    return next(check for check in checks if check["subject"] == f"agent {agent.name}")


def finds(agent, topic, verdict, words=""):
    """Wait until doctor gives this verdict on a topic, with these words, and return the finding."""

    def found():
        for finding in check_of(agent)["findings"]:
            says_it = words in f"{finding['problem']} {finding['evidence']}"
            if (finding["topic"], finding["verdict"]) == (topic, verdict) and says_it:
                return finding
        return None

    return until(found, 30, lambda: f"{check_of(agent)}\n{agent.screen()}")


def carry_out(agent, finding, **env):
    """Run the first `fleet` command that the mend names, as it is written."""
    mend = finding["mend"]
    command = re.search(r"`fleet (.+?)`", mend) or re.search(r"(?:^|: )fleet (.+)", mend)
    return agent.service.fleet(*shlex.split(command[1]), **env)


def take_turn(agent):
    agent.say("hello")
    agent.idle()


def process_of(agent):
    shell = int(agent.tmux("display", "-p", "-t", agent.pane, "#{pane_pid}"))
    process, _ = processes.below(shell, runtimes.get(agent.runtime))
    return process


def settings_file(agent):
    return agent.worktree / ".stand-in/settings.json"


@contextmanager
def editing(path):
    settings = json.loads(path.read_text())
    yield settings
    path.write_text(json.dumps(settings))


def replace_in(path, old, new):
    text = path.read_text()
    assert str(old) in text
    path.write_text(text.replace(str(old), str(new)))


def add_gate(agent):
    directive = agent.api.post("/directives", {"text": "Never force a push.", "tag": "hard"})
    agent.service.api.post(f"/directives/{directive['id']}/gates", {"pattern": "push --force"})
