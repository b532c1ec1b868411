"""The demo, with the sample workpad and something more for each page and form to show."""

import json
import re
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

from fleet.client.http import Api
from tests.support import SAMPLES, need, until
from tests.support.documents import repository, snapshot
from tests.support.panes import Agent, Fake
from tests.support.service import Service


@contextmanager
def full_demo():
    need("tmux", "apt-get install tmux")
    demo = Service()
    try:
        demo.start("up", "--demo")
        until(lambda: "/sign-in/" in demo.log(), 120, demo.log)
        demo.home = Path(re.search(r"FLEET_HOME=(\S+)", demo.log())[1])
        demo.env["FLEET_HOME"] = str(demo.home)
        demo.api = Api(demo.url, json.loads((demo.home / "client.json").read_text())["token"])
        demo.api.post("/users", {"name": "coordinator", "role": "coordinator"})
        add_agents_in_need(demo)
        add_writer(demo)
        yield demo
        assert "Traceback" not in demo.log()
    finally:
        if demo.processes:
            demo.stop("up", signal.SIGINT)  # so that it clears its own folder and tmux away
        demo.__exit__()


def add_agents_in_need(demo):
    asking = [Fake(demo, name=name) for name in ("asker", "other-asker")]
    # One to dismiss, one to revive, and the two that "Revive all" needs
    crashed = [Fake(demo, name=f"crashed-{number}") for number in range(4)]
    sleeper = Fake(demo, name="sleeper")
    sleeper.allow_restart()
    [sleep] = demo.api.post("/sleep", {"agents": ["sleeper"]})["items"]
    for agent in asking:
        agent.keys("C-o")
    for agent in crashed:
        agent.allow_restart()
        demo.api.post("/recovery", {"agent": agent.name, "mode": "alert"})  # the demo's is auto
        agent.kill()
    asking[0].seen_as("dialog")
    demo.send_is(asking[0].send("Once the dialog is closed."), "held")
    for agent in crashed:
        agent.needs("crashed", seconds=60)
    demo.handoff_is(sleep, "done", seconds=90)


def add_writer(demo):
    tree = repository(demo.folder / "library")
    shutil.copytree(SAMPLES / "workpad", tree / "docs/workpad")
    demo.api.post("/workpads", {"path": str(tree / "docs/workpad")})

    writer = Agent(demo, "manual", name="writer", worktree=tree)
    for text in ("Never force.", "Never deploy."):
        directive = writer.api.post("/directives", {"text": text, "tag": "hard"})
        demo.api.post(f"/directives/{directive['id']}/gates", {"pattern": text.split()[1]})
    writer.api.post("/todos", {"text": "Write the changelog."})
    writer.api.post("/proposals", {"text": "Keep prices in cents."})
    questions = "- Behind a flag?\n- Who reviews it?\n- By Monday?"
    writer.api.post("/snapshots", snapshot(s5=questions, s2="- Branch: `missing`").encode())
    draft = {"draft": (SAMPLES / "spool-clean.md").read_text(), "resolve": ["default"]}
    writer.api.post("/spools", draft)
    for agent in ("writer", "sleeper"):  # what is refused is kept as a draft
        demo.refusal("/snapshots", snapshot(big_picture="").encode(), agent=agent)
    Agent(demo, "manual", name="leaver").begin()

    said = {"key": "a" * 32, "kind": "prompt", "text": "Mend it", "at": "2026-01-05T09:00:00Z"}
    part = {"runtime": "claude", "conversation": "c1", "subagent": "", "folder": "/srv/shop"}
    part |= {"project": "shop", "batch": {"entries": {said["key"]: said}}}
    demo.api.post("/transcripts/imports", {"parts": [part]})
