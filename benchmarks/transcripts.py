"""Importing Claude Code's transcripts until they are searchable, beside agentsview.

    tests/lab/loopback-only python -m benchmarks.transcripts [import] [large] [live]

The baseline is `agentsview` from PyPI, on the PATH or named by AGENTSVIEW.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from benchmarks import compare, timed
from tests.support import ROOT, until
from tests.support.panes import Real
from tests.support.service import Service

MB = 1000 * 1000
LAST_WORDS = "marzipan zeppelin"
# Our own source stands in for what tools return, and our docs for what is said.
CODE = "".join(file.read_text() for file in sorted(ROOT.glob("handoffs/**/*.py")))
PROSE = "".join(file.read_text() for file in sorted(ROOT.glob("docs/**/*.md")))


class Conversation:
    """Lines as Claude Code writes them, without its copies of requests, which nobody reads."""

    def __init__(self, chance):
        self.chance = chance
        self.id = self.new_id()
        self.last = None
        self.time = datetime.now(UTC) - timedelta(days=chance.uniform(1, 20))

    def new_id(self):
        return str(uuid.UUID(int=self.chance.getrandbits(128), version=4))

    def some(self, text, mean):
        start = self.chance.randrange(len(text))
        return text[start : start + 20 + int(self.chance.expovariate(1 / mean))]

    def line(self, role, content, message=None, **fields):
        self.time += timedelta(seconds=1)
        record = {
            "parentUuid": self.last,
            "isSidechain": False,
            "userType": "external",
            "cwd": "/home/user/shop",
            "sessionId": self.id,
            "version": "2.1.358",
            "gitBranch": "main",
            "type": role,
            "message": {"role": role, "content": content, **(message or {})},
            "uuid": self.new_id(),
            "timestamp": self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            **fields,
        }
        self.last = record["uuid"]
        return json.dumps(record) + "\n"

    def reply(self, *blocks):
        usage = {"input_tokens": 200, "cache_read_input_tokens": 9000, "output_tokens": 150}
        message = {"id": f"msg_{self.new_id()}", "model": "claude-opus-5-6", "usage": usage}
        return "".join(self.line("assistant", [block], message) for block in blocks)

    def tool(self):
        id = f"toolu_{self.new_id()}"
        change = {"old_string": self.some(CODE, 300), "new_string": self.some(CODE, 400)}
        name, arguments, output = self.chance.choice(
            [
                ("Bash", {"command": self.some(CODE, 60)}, self.some(CODE, 1500)),
                ("Read", {"file_path": "/home/user/shop/cart.py"}, self.some(CODE, 5000)),
                ("Edit", {"file_path": "/home/user/shop/cart.py", **change}, "It is updated."),
            ]
        )
        call = {"type": "tool_use", "id": id, "name": name, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": id, "content": output}
        asked = self.reply({"type": "text", "text": self.some(PROSE, 150)}, call)
        return asked + self.line("user", [result], toolUseResult={"stdout": output})

    def turn(self, prompt=""):
        text = self.line("user", prompt or self.some(PROSE, 200), origin={"kind": "human"})
        text += "".join(self.tool() for _ in range(self.chance.randrange(10)))
        return text + self.reply({"type": "text", "text": self.some(PROSE, 700)})


def write_projects(home, megabytes):
    """Files of half a megabyte on average."""
    chance = random.Random(1)
    folder = home / ".claude/projects/-home-user-shop"
    folder.mkdir(parents=True)
    written = 0
    while written < megabytes * MB:
        conversation = Conversation(chance)
        end = min(written + chance.expovariate(2 / MB), megabytes * MB)
        with (folder / f"{conversation.id}.jsonl").open("w") as file:
            while written < end:
                written += file.write(conversation.turn())
            if written >= megabytes * MB:
                file.write(conversation.turn(LAST_WORDS))
    return folder.parent


class Peak(threading.Thread):
    """The most memory that any one process under this one has held."""

    def __init__(self):
        super().__init__(daemon=True)
        self.megabytes = 0
        self.ended = threading.Event()

    def run(self):
        while not self.ended.wait(0.25):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    self.megabytes = max(self.megabytes, process.memory_info().rss / MB)


def our_import(projects):
    """Milliseconds, and the peak in megabytes."""
    with Service() as service:

        def until_searchable():
            service.fleet("import", projects)
            assert service.api.get("/transcripts", q=LAST_WORDS)["items"]

        peak = Peak()
        peak.start()
        milliseconds = timed(until_searchable)
        peak.ended.set()
    return milliseconds, peak.megabytes


def their_import(home):
    program = os.environ.get("AGENTSVIEW") or shutil.which("agentsview")
    if not program or not os.environ.get("LOOPBACK_ONLY"):
        sys.exit("Install agentsview, and run this under tests/lab/loopback-only.")
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "AGENTSVIEW_NO_DAEMON": "1"}
    return timed(
        lambda: subprocess.run([program, "sync"], env=env, check=True, capture_output=True)
    )


def beside_agentsview():
    with tempfile.TemporaryDirectory() as home:
        projects = write_projects(Path(home), 50)
        theirs = their_import(home)
        compare("50 MB until searchable", our_import(projects)[0], theirs, "at most 1")


def ten_times_as_much():
    results = {}
    for megabytes in (50, 500):
        with tempfile.TemporaryDirectory() as home:
            results[megabytes] = our_import(write_projects(Path(home), megabytes))
    compare("500 MB against 50 MB", results[500][0], results[50][0], "about 10")
    print(f"peak of one process at 500 MB: {results[500][1]:.0f} MB (target under 300)")


def delay_of_one_turn(service, agent, word):
    """From the model's request, which is before the turn's end, until the answer is found."""
    agent.type(f"SAY {word}")
    asked = agent.turn_with(word)["time"]
    until(lambda: len(service.api.get("/transcripts", q=word, agent=agent.name)["items"]) == 2)
    return time.time() - asked


def live():
    with Service() as service:
        for runtime in ("claude", "codex", "gemini"):
            agent = Real(service, runtime)
            delays = [delay_of_one_turn(service, agent, f"word{number}") for number in range(10)]
            median = statistics.median(delays)
            print(
                f"{runtime}: in the log after {median:.2f} s, at most {max(delays):.2f} (target 2)"
            )
            service.end_tmux(agent.socket)


PARTS = {"import": beside_agentsview, "large": ten_times_as_much, "live": live}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
