"""Pages on a large archive beside a small one, and reading a large document beside a small one."""

import os
import random
import re
from contextlib import suppress
from functools import partial

import django

from benchmarks import compare, timed

SMALL = {"agents": 50, "snapshots": 1000}
LARGE = {"agents": 1000, "snapshots": 100_000}
BATCH = 1000
PATHS = [
    "/",
    "/log/",
    "/log/?agent=agent-7",
    "/log/?q=tests",
    "/log/?q=area3",
    "/log/?q=shop-512",
    "/log/?q=area3&agent=agent-7",
]
# Repeated, each of these could make a careless parser quadratic.
AWKWARD = ["[", "`", "*a ", "<!--", "## 1. Big picture\n", " ", "a-", "\n", "**1.** a\n", "a/"]


def fill(agents, snapshots):
    """Bring the archive up to these counts."""
    from django.db import connection, transaction

    from fleet.models import Agent
    from handoffs.models import Snapshot
    from tests.support import rows

    chance = random.Random(1)
    with transaction.atomic():
        while Agent.objects.count() < agents:
            rows.bound_agent(headline="The cart now rounds to whole cents.")
        everyone = list(Agent.objects.all())
        for start in range(Snapshot.objects.count(), snapshots, BATCH):
            add_snapshots(range(start, start + BATCH), everyone, chance)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")


def add_snapshots(numbers, everyone, chance):
    """Rows as `snapshots.store` makes them. The first 50 agents write every other one."""
    from handoffs.archive import search
    from handoffs.models import SearchEntry, Snapshot
    from tests.support.documents import snapshot

    template = snapshot(big_picture="@", s2="@")
    made = []
    for number in numbers:
        said = f"Task shop-{number} in area{number % 10} is at {chance.getrandbits(28):07x}."
        raw = template.replace("@", said).encode()
        writer = chance.choice(everyone[:50] if number % 2 else everyone)
        made.append(
            Snapshot(agent=writer, raw=raw, size=len(raw), format="standard", big_picture=said)
        )
    Snapshot.objects.bulk_create(made)
    SearchEntry.objects.bulk_create(
        SearchEntry(snapshot=row, words=search.index_words(row.raw.decode())) for row in made
    )


def time_pages(client):
    def load(path):
        return client.get(path, headers={"Host": "localhost"}).content

    return {path: timed(partial(load, path), 15) for path in PATHS}


def pages():
    from django.core.management import call_command
    from django.db import connection

    from tests.support import rows

    call_command("migrate", verbosity=0)
    client = rows.person("coordinator")
    fill(**SMALL)
    small = time_pages(client)
    fill(**LARGE)
    large = time_pages(client)
    for path in PATHS:
        compare(f"{connection.vendor} {path}", large[path], small[path], "at most 3")


def read(text):
    """All that the service does with a document's text."""
    from fleet.errors import Problem
    from fleet.markup.render import render
    from handoffs.formats import checks, claims, document

    re.purge()  # or only the small document, which is read thrice, finds its patterns compiled
    with suppress(Problem):
        parsed = document.parse(text.encode())
        checks.report(parsed)
        claims.claims(parsed)
        document.headline(parsed)
        render(text)


def snapshot_full_of(piece, size):
    from tests.support.documents import snapshot

    filling = piece * (size // len(piece) + 1)
    return snapshot(big_picture="@").replace("@", f"x\n{filling}x")


def documents():
    from tests.support import SAMPLES

    shapes = {
        "a real snapshot": (SAMPLES / "extended-clean.md").read_text(),
        "list": "- an `item`\n",
        "table": "| a | b |\n|-|-|\n",
        **{repr(piece): piece for piece in AWKWARD},
    }
    for name, piece in shapes.items():
        large = timed(partial(read, snapshot_full_of(piece, 500_000)))
        small = timed(partial(read, snapshot_full_of(piece, 50_000)), 3)
        compare(f"ten times {name}", large, small, "about 10")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    pages()
    if not os.environ.get("TEST_DATABASE_URL"):
        documents()
