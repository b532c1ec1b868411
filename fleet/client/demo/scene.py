"""Sets the demo up in a folder of its own, and clears all of it away afterwards."""

import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from adepts.workpad import writing
from adepts.workpad.files import Pad
from fleet.client import supervisor
from fleet.client.demo.story import CHECK, TASKS, snapshot
from fleet.client.demo.traces import commit
from fleet.client.http import Api
from fleet.errors import Problem
from fleet.home import fleet_program, write_file
from fleet.repo.git import git
from fleet.terminal.tmux import Tmux, TmuxError

TOPICS = {
    "checkout": "the checkout",
    "refunds": "refunds",
    "catalog": "catalog search",
    "shipping": "shipping",
}
PARTS = {
    "refunds": ["--interrupt"],
    "catalog": ["--mishap", "limit"],
    "shipping": ["--mishap", "crash"],
}
FILES = ("checkout/cart.py", "refunds/rules.py", "catalog/search.py", "shipping/rates.py")
PROGRAMME = """\
Demo: checkout is handing off, and a send to refunds is held for you to release.
Shipping crashes and is revived. Catalog hits a usage limit, and goes on after the reset.
Both work through their queues. Answer shipping's question, and see what is finished under Review."""


def worktree_of(slug: str, shop: Path) -> Path:
    """Those who commit work apart, so that each commit is known to be one agent's."""
    return shop.with_name(f"shop-{slug}") if slug in PARTS else shop


def make_shop(shop: Path) -> None:
    for name in FILES:
        write_file(shop / "shop" / name, '"""Invented for the demo."""\n', 0o644)
    git(shop, "init", "--initial-branch=main")
    commit(shop, "Start the shop")
    for slug in PARTS:
        git(shop, "worktree", "add", "-b", slug, str(worktree_of(slug, shop)))
    pad = Pad.at(shop / "docs/workpad")
    tip = git(shop, "rev-parse", "--short", "HEAD").strip()
    writing.init(pad)
    for slug, topic in TOPICS.items():
        writing.found(pad, slug, slug.title(), f"All about {topic}.", [f"shop/{slug}/"], [])
        writing.add_journal_entry(pad, slug, "genesis", f"# Genesis\n\nMapped `shop/{slug}/`.")
        handoff = f"---\nverified-at: {tip}\n---\n## State\n\n`key-files.md` agrees with the code."
        writing.replace_handoff(pad, slug, handoff, writing.read_handoff(pad, slug)["version"])
    write_file(shop / "shop/refunds/rules.py", "DAYS_TO_REFUND = 30\n", 0o644)
    commit(shop, "Limit refunds to 30 days")  # so that one domain has drifted


def populate(folder: Path, api: Api) -> None:
    shop = folder / "shop"
    make_shop(shop)
    for slug, topic in TOPICS.items():
        name = f"stand-in-{slug}"
        worktree = str(worktree_of(slug, shop))
        agent = {"name": name, "runtime": "stand-in", "worktree": worktree, "role": "demo"}
        api.post("/agents", agent)
        for step in range(3):
            hours_ago = (3 - step) * len(slug)  # a different pace for each agent
            saved = time.time() - 3600 * hours_ago
            api.post("/imports", snapshot(topic, step).encode(), agent=name, modified=saved)
        argv = [f"{fleet_program()}-stand-in", "--topic", topic, "--folder", str(folder)]
        argv += ["--name", name]
        argv += PARTS.get(slug, [])
        api.post(f"/agents/{name}/command", {"argv": argv})
        api.post(f"/agents/{name}/launch", {"socket": str(folder / "tmux.sock")})
    api.post("/recovery", {"mode": "auto"})
    order = {"text": "Never deploy on a Friday.", "tag": "hard"}
    api.post("/directives", order | {"agent": "stand-in-checkout"})
    for slug in PARTS:
        for task in TASKS[TOPICS[slug]]:
            words = {"agent": f"stand-in-{slug}", "text": task.prompt}
            if task.is_queued:
                api.post("/tasks", words | {"check": CHECK})
            else:
                api.post("/sends", words)
    api.post("/handoffs", {"agent": "stand-in-checkout", "action": "compact"})
    print(PROGRAMME)
    supervisor.print_a_link(api)


def run(port: int) -> None:
    missing = [program for program in ("tmux", "git") if not shutil.which(program)]
    if missing:
        raise Problem("program-missing", f"The demo needs {' and '.join(missing)}.")
    with tempfile.TemporaryDirectory(prefix="fleet-demo-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        for setting in list(os.environ):
            if setting.startswith("FLEET_") or setting in ("DATABASE_URL", "REDIS_URL"):
                del os.environ[setting]
        os.environ["FLEET_HOME"] = str(folder / "state")
        print(f"To use `fleet` on the demo: export FLEET_HOME={folder / 'state'}", file=sys.stderr)
        try:
            supervisor.up(port, partial(populate, folder))
        finally:
            with suppress(TmuxError):
                Tmux(str(folder / "tmux.sock")).call("kill-server")
