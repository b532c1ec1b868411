"""Pages on a large archive beside a small one, and reading a large document beside a small one."""

import os
import random
import re

import django

from benchmarks import compare, timed


def fill(agents, snapshots):
    """Bring the archive up to these counts, with rows as `archive.store` makes them."""
    from django.db import transaction

    from fleet.models import Agent
    from handoffs import search
    from handoffs.models import SearchEntry, Snapshot
    from tests.support import rows
    from tests.support.documents import snapshot

    chance, template = random.Random(1), snapshot(big_picture="@", s2="@")
    with transaction.atomic():
        while Agent.objects.count() < agents:
            rows.bound_agent(headline="The cart now rounds to whole cents.")
        everyone = list(Agent.objects.all())
        for start in range(Snapshot.objects.count(), snapshots, 1000):
            said = [
                f"Task shop-{n} in area{n % 10} is at {chance.getrandbits(28):07x}."
                for n in range(start, start + 1000)
            ]
            texts = [template.replace("@", line) for line in said]
            made = Snapshot.objects.bulk_create(
                Snapshot(
                    agent=chance.choice(everyone[:50] if n % 2 else everyone),
                    raw=text.encode(),
                    size=len(text),
                    format="standard",
                    big_picture=said[n],
                )
                for n, text in enumerate(texts)
            )
            SearchEntry.objects.bulk_create(
                SearchEntry(snapshot=row, words=search.index_words(text))
                for row, text in zip(made, texts, strict=True)
            )


def pages():
    from django.core.management import call_command
    from django.db import connection

    from tests.support import rows

    call_command("migrate", verbosity=0)
    client, results = rows.person("coordinator"), []
    paths = [
        "/",
        "/log/",
        "/log/?agent=agent-7",
        "/log/?q=tests",
        "/log/?q=area3",
        "/log/?q=shop-512",
        "/log/?q=area3&agent=agent-7",
    ]
    for size in [(50, 1000), (1000, 100_000)]:
        fill(*size)
        connection.cursor().execute("ANALYZE" if connection.vendor == "postgresql" else "SELECT 1")
        results.append(
            [
                timed(lambda p=path: client.get(p, headers={"Host": "localhost"}).content, 15)
                for path in paths
            ]
        )
    for path, small, large in zip(paths, *results, strict=True):
        compare(f"{connection.vendor} {path}", large, small, "at most 3")


def documents():
    from contextlib import suppress

    from fleet.errors import Problem
    from fleet.markup.render import render
    from handoffs.formats import checks, claims, document
    from tests.support import SAMPLES
    from tests.support.documents import snapshot

    def read(text):
        re.purge()  # or only the small document, which is read thrice, finds its patterns compiled
        with suppress(Problem):
            parsed = document.parse(text.encode())
            checks.report(parsed), claims.claims(parsed), document.headline(parsed), render(text)

    shapes = {
        "a real snapshot": (SAMPLES / "extended-clean.md").read_text(),
        "list": "- an `item`\n",
        "table": "| a | b |\n|-|-|\n",
    }
    shapes |= {
        repr(piece): piece
        for piece in (
            "[",
            "`",
            "*a ",
            "<!--",
            "## 1. Big picture\n",
            " ",
            "a-",
            "\n",
            "**1.** a\n",
            "a/",
        )
    }
    for name, piece in shapes.items():
        small, large = (
            snapshot(big_picture="@").replace("@", "x\n" + piece * (size // len(piece) + 1) + "x")
            for size in (50_000, 500_000)
        )
        compare(
            f"ten times {name}",
            timed(lambda t=large: read(t)),
            timed(lambda t=small: read(t), 3),
            "about 10",
        )


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    pages()
    if not os.environ.get("TEST_DATABASE_URL"):
        documents()
