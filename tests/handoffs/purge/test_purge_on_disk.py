"""Search and purge against the running service, down to its files."""

import os
import subprocess

import pytest

from tests.support import until
from tests.support.documents import snapshot
from tests.support.panes import Agent, Fake
from tests.support.traces import files_holding, rows_of, tables_holding

pytestmark = pytest.mark.both_stacks
WORD = "quokkaberry"
LINE = f"The door code is {WORD} until Friday."


def found(service, words):
    return [each["id"] for each in service.fleet("search", words, "--json")["items"]]


@pytest.mark.parametrize("flags", [[], ["--secret"]], ids=["unnamed", "named"])
def test_a_secret_that_was_handed_off_is_in_no_row_and_no_file(parts, flags):
    agent = Fake(parts, hooks=True)
    harmless = agent.api.post("/snapshots", snapshot(s4="Commit 12345678ab mends 台帳.").encode())
    agent.say(LINE if flags else "Find the door code.")
    agent.idle()
    handoff = agent.begin()
    text = snapshot(handoff["nonce"], big_picture=LINE, s5=f"- Is {WORD} still safe?")
    agent.submit(handoff, text)
    (agent.worktree / f".fleet/restart/{agent.name}.md").write_text(text)
    holder = parts.handoff_is(handoff, "done")["snapshot"]
    agent.say(f"You wrote: {LINE}")
    agent.kill()
    agent.needs("crashed")
    ours = (parts.home, agent.worktree / ".fleet")
    assert found(parts, WORD.upper()) == [holder]
    assert tables_holding(WORD, rows_of(parts)) >= {"fleet_send", "handoffs_question"}
    assert files_holding(WORD, *ours)
    agent.tmux("kill-server")  # or its screen would go on showing the secret

    said = parts.fleet("snapshot", "purge", holder, "--reason", "A code.", *flags, stdin=WORD)

    assert "Copies were taken out of" in said
    assert tables_holding(WORD, rows_of(parts)) == set()
    until(lambda: not files_holding(WORD, *ours), 20, lambda: files_holding(WORD, *ours))
    assert WORD not in parts.log()
    assert found(parts, WORD) == []
    assert found(parts, "12345678 台帳") == [harmless["id"]]
    assert parts.fleet("verify", "--json") == {"checked": 1, "damaged": []}


def test_at_a_terminal_the_command_says_what_would_change_and_asks(service):
    agent = Agent(service, "manual")
    posted = agent.api.post("/snapshots", snapshot(s5=f"- Is {WORD} still safe?").encode())
    command = [service.program, "snapshot", "purge", str(posted["id"]), "--reason", "A code."]
    for answer, state in ((b"\n", "kept"), (b"y\n", "purged")):
        keyboard, terminal = os.openpty()
        os.write(keyboard, answer)
        done = subprocess.run(command, env=service.env, stdin=terminal, capture_output=True)
        os.close(keyboard)
        os.close(terminal)
        assert b"Is deleted: question" in done.stderr
        assert service.api.get("/snapshots", agent=agent.name)["items"][0]["state"] == state
