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
ENTRIES_IN_A_SESSION = 50
ARCHIVE_SECONDS = 365 * 86400
PATHS = [  # each gives a full page on both archives, or the same few results
    "/",
    "/agents/agent-7/",
    "/sessions/500/",
    "/log/",
    "/log/?agent=agent-7",
    "/log/?q=cart",
    "/log/?q=area3",
    "/log/?q=shop-512",
    "/log/?q=cart&agent=agent-7",
]
ADD_ENTRIES = """
    WITH RECURSIVE steps(step) AS (SELECT 1 UNION ALL SELECT step + 1 FROM steps WHERE step < %s)
    INSERT INTO handoffs_entry (
        agent_id, session_id, transcript_id, key, kind, at, text, by_person, failed, rewound,
        subagent, trouble, call_id, tool, started, erased, command, occasion, about, ending,
        stored_at
    )
    SELECT agent_id, id, agent_id, (100000000 + id) || '-' || step, 'answer', ended_at,
        'The cart in area' || (id %% 10) || ' passes step ' || step || ' of part' || id,
        false, false, false, '', '', '', '', '', '', '', '', '', '', ended_at
    FROM fleet_session, steps WHERE id BETWEEN %s AND %s ORDER BY id, step
"""
INDEX_ENTRIES = """
    INSERT INTO handoffs_entry_search (rowid, words)
    SELECT id, ' ' || lower(text) || ' ' FROM handoffs_entry WHERE id > %s ORDER BY id
"""
# Repeated, each of these could make a careless parser quadratic.
AWKWARD = ["[", "`", "*a ", "<!--", "## 1. Big picture\n", " ", "a-", "\n", "**1.** a\n", "a/"]


def fill(agents, snapshots):
    """Bring the archive up to these counts."""
    from django.db import connection, transaction

    from fleet.models import Agent
    from handoffs.models import Snapshot, Transcript
    from tests.support import rows

    chance = random.Random(1)
    with transaction.atomic():
        while Agent.objects.count() < agents:
            agent = rows.bound_agent(headline="The cart now rounds to whole cents.")
            Transcript.objects.create(pk=agent.pk, agent=agent, path=agent.name)
    everyone = list(Agent.objects.all())
    for start in range(Snapshot.objects.count(), snapshots, BATCH):
        with transaction.atomic():
            add_entries(add_snapshots(range(start, start + BATCH), everyone, chance))
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")


def add_snapshots(numbers, everyone, chance):
    """Each ends a session, and every twentieth has one more after it that ended with none.

    Ten agents write every other one. Returns the sessions.
    """
    from fleet import clock
    from fleet.models import Session
    from handoffs.models import SearchEntry, Snapshot
    from handoffs.snapshots import search
    from tests.support.documents import snapshot

    template = snapshot(big_picture="@", s2="@")
    made = []
    sessions = []
    for number in numbers:
        said = f"Cart task shop-{number} in area{number % 10} is at {chance.getrandbits(28):07x}."
        raw = template.replace("@", said).encode()
        writer = chance.choice(everyone[:10] if number % 2 else everyone)
        at = clock.ago(ARCHIVE_SECONDS * (1 - number / LARGE["snapshots"]))
        ended = {"agent": writer, "cause": "compact", "runtime": "claude", "ended_at": at}
        session = Session(**ended)
        sessions += [session] if number % 20 else [session, Session(**ended)]
        about = {"format": "standard", "big_picture": said, "saved_at": at}
        made.append(Snapshot(agent=writer, session=session, raw=raw, size=len(raw), **about))
    Session.objects.bulk_create(sessions)
    Snapshot.objects.bulk_create(made)
    SearchEntry.objects.bulk_create(
        SearchEntry(snapshot=row, words=search.index_words(row.raw.decode())) for row in made
    )
    return sessions


def add_entries(sessions):
    """In SQL, since Python would take an hour over five million."""
    from django.db import connection

    from handoffs.models import Entry

    last = Entry.objects.order_by("pk").last()
    with connection.cursor() as database:
        database.execute(ADD_ENTRIES, [ENTRIES_IN_A_SESSION, sessions[0].pk, sessions[-1].pk])
        database.execute(INDEX_ENTRIES, [last.pk if last else 0])


def time_pages(client):
    def load(path):
        assert client.get(path, headers={"Host": "localhost"}).status_code == 200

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
    from fleet.text.render import render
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
