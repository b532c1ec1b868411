"""`fleet answer`, with a person at its terminal."""

import os
import pty
import subprocess
from contextlib import contextmanager

from tests.support import until
from tests.support.panes import Fake, Real


@contextmanager
def answering(service, *words):
    keyboard, terminal = pty.openpty()
    log = service.folder / "answering.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [service.program, "answer", *words],
            env=service.env | {"PYTHONUNBUFFERED": "1"},
            stdin=terminal,
            stdout=output,
            stderr=output,
        )

    def reply(shown, line):
        until(lambda: shown in log.read_text(), 30, log.read_text)
        os.write(keyboard, f"{line}\n".encode())

    try:
        yield reply
        assert process.wait(60) == 0, log.read_text()
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)


def test_it_shows_a_dialog_and_picks_only_what_the_person_chose(service):
    agent = Real(service, "claude")
    agent.say("RUN touch ran")
    agent.seen_as("dialog")
    assert "not-a-terminal" in service.fleet("answer", agent.name, stdin="1\n", code=1)

    with answering(service, agent.name) as reply:
        reply("touch ran", "yes please")
        reply("no dialog that takes typed text", "17")
        assert not (agent.worktree / "ran").exists()
        reply("no option 17", "1")

    until((agent.worktree / "ran").exists)


def test_it_sends_the_answer_to_a_waiting_task(service):
    agent = Fake(service, hooks=True)
    agent.say("Round the prices in the cart.")
    agent.idle()
    agent.api.post("/task/ask", {"question": "Half to even?"})

    with answering(service, agent.name) as reply:
        reply("Half to even?", "Half up.")

    assert "Half up." in agent.submitted()
