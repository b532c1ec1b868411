"""Importing Claude Code's transcripts until they are searchable, and replaying them.

    tests/lab/loopback-only python -m benchmarks.transcripts [import] [large] [replay] [live]

With `--real FOLDER`, `import` and `replay` take the sessions in that folder, and not generated ones.
The baseline of `import` is `agentsview` from PyPI, on the PATH or named by AGENTSVIEW.
"""

import argparse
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
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import compare, family, timed
from fleet.home import fleet_program
from tests.support import ROOT, until
from tests.support.panes import Real
from tests.support.service import Service

MB = 1000 * 1000
COMPACTS_AFTER = 2 * MB  # as real sessions do, roughly
LAST_WORDS = "marzipan zeppelin"
# Our own source stands in for what tools return, and our docs for what is said.
CODE = "".join(file.read_text() for file in sorted(ROOT.glob("handoffs/**/*.py")))
PROSE = "".join(file.read_text() for file in sorted(ROOT.glob("docs/**/*.md")))
PARSE = """
import json, pathlib, sys
for file in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in file.open("rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""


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

    def compaction(self):
        boundary = self.line("system", "", subtype="compact_boundary")
        return boundary + self.line("user", self.some(PROSE, 8000), isCompactSummary=True)


def write_projects(home, megabytes, mean_megabytes=0.5):
    chance = random.Random(1)
    folder = home / ".claude/projects/-home-user-shop"
    folder.mkdir(parents=True)
    written = 0
    while written < megabytes * MB:
        conversation = Conversation(chance)
        end = min(written + chance.expovariate(1 / (mean_megabytes * MB)), megabytes * MB)
        with (folder / f"{conversation.id}.jsonl").open("w") as file:
            while written < end:
                turn = conversation.turn()
                if file.tell() % COMPACTS_AFTER + len(turn) >= COMPACTS_AFTER:
                    turn += conversation.compaction()
                written += file.write(turn)
            if written >= megabytes * MB:
                file.write(conversation.turn(LAST_WORDS))
    return folder.parent


@contextmanager
def sessions(real, megabytes, **shape):
    """Claude Code's folder of projects, in a home of its own."""
    with tempfile.TemporaryDirectory() as home:
        if real:
            yield shutil.copytree(real, Path(home, ".claude/projects/real")).parent
        else:
            yield write_projects(Path(home), megabytes, **shape)


class Cost(NamedTuple):
    """In milliseconds."""

    wall: float
    processor: float


def cost_of(action, helpers=()):
    """Of the commands that it runs, and of the processes that help them."""

    def used():
        return sum(os.times()[2:4]) + sum(sum(each.cpu_times()[:2]) for each in helpers)

    before = used()
    wall = timed(action)
    return Cost(wall, 1000 * (used() - before))


def report(label, ours, theirs, target):
    """Each is a list of costs, of which the medians count."""
    walls, processors = (
        [statistics.median(cost[part] for cost in side) for side in (ours, theirs)]
        for part in (0, 1)
    )
    compare(label, *walls, f"at most {target}")
    compare("  processor time", *processors, "none")


def size_of(projects):
    return f"{sum(file.stat().st_size for file in projects.rglob('*.jsonl')) / MB:.0f} MB"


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


def our_import(projects, words):
    """Its cost, and the peak in megabytes."""
    with Service() as service:
        service.api.get("/transcripts", q=words)  # it is wholly up

        def until_searchable():
            service.fleet("import", projects)
            assert service.api.get("/transcripts", q=words, limit=1)["items"]

        peak = Peak()
        peak.start()
        cost = cost_of(until_searchable, family(service))
        peak.ended.set()
    return cost, peak.megabytes


def their_import(home):
    program = os.environ.get("AGENTSVIEW") or shutil.which("agentsview")
    if not program or not os.environ.get("LOOPBACK_ONLY"):
        sys.exit("Install agentsview, and run this under tests/lab/loopback-only.")
    shutil.rmtree(home / ".agentsview", ignore_errors=True)
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "AGENTSVIEW_NO_DAEMON": "1"}
    return cost_of(
        lambda: subprocess.run([program, "sync"], env=env, check=True, capture_output=True)
    )


def beside_agentsview(options):
    ours, theirs = [], []
    with sessions(options.real, 50) as projects:
        for _ in range(options.rounds):
            theirs.append(their_import(projects.parents[1]))
            ours.append(our_import(projects, "the" if options.real else LAST_WORDS)[0])
        report(f"{size_of(projects)} until searchable", ours, theirs, 0.5)


def ten_times_as_much(options):
    with sessions(None, 50) as projects:
        small = [our_import(projects, LAST_WORDS)[0] for _ in range(options.rounds)]
    with sessions(None, 500) as projects:
        large, peak = our_import(projects, LAST_WORDS)
    report("500 MB against 50 MB", [large], small, 11)
    print(f"peak of one process at 500 MB: {peak:.0f} MB (target under 400)")


def replay(options):
    """Most generated files have a compaction. One with none would only be searched for it."""
    with sessions(options.real, 500, mean_megabytes=5) as projects:

        def run(*command):
            return cost_of(
                lambda: subprocess.run([*command, projects], check=True, capture_output=True)
            )

        ours, theirs = [], []
        for _ in range(options.rounds):
            theirs.append(run(sys.executable, "-c", PARSE))
            ours.append(run(fleet_program(), "replay"))
        report(f"replay of {size_of(projects)} on {os.cpu_count()} cores", ours, theirs, 2)


def delay_of_one_turn(service, agent, word):
    """From the model's request, which is before the turn's end, until the answer is found."""
    agent.type(f"SAY {word}")
    asked = agent.turn_with(word)["time"]
    until(lambda: len(service.api.get("/transcripts", q=word, agent=agent.name)["items"]) == 2)
    return time.time() - asked


def live(_options):
    with Service() as service:
        for runtime in ("claude", "codex", "gemini"):
            agent = Real(service, runtime)
            delays = [delay_of_one_turn(service, agent, f"word{number}") for number in range(10)]
            median = statistics.median(delays)
            print(
                f"{runtime}: in the log after {median:.2f} s, at most {max(delays):.2f} (target 2)"
            )
            service.end_tmux(agent.socket)


PARTS = {"import": beside_agentsview, "large": ten_times_as_much, "replay": replay, "live": live}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--real", type=Path, metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for name in options.parts:
        PARTS[name](options)
