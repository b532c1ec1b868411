"""A session's page at 20,000 entries, and with entries of 64 KB, beside one that just fills it."""

import os
from functools import partial

import django

from benchmarks import compare, timed

PARAGRAPH = "The cart now rounds to **whole cents**, once, in `total()`. Refunds do too.\n\n"
LONGEST = PARAGRAPH * (64 * 1024 // len(PARAGRAPH))


def session_of(turns, filling):
    """The addresses of its beginning, its middle, its end, and a poll that finds nothing new."""
    from tests.support import rows
    from tests.support.conversations import Conversation

    conversation = Conversation(rows.agent())
    entries = conversation.turns(turns, filling)
    add_replies(entry for entry in entries if entry.kind in ("tool", "answer"))
    return {
        "beginning": f"{conversation.url}?to=beginning",
        "a link to the middle": f"{conversation.url}?entry={entries[len(entries) // 2].pk}",
        "end": conversation.url,
        "a poll": f"{conversation.url}?bookmark={entries[-12].pk}",
    }


def add_replies(entries):
    """The page sums their tokens."""
    from handoffs.models import ModelReply

    tokens = {"input": 300, "output": 20, "cache_read": 900, "cache_write": 0}
    shared = ("agent_id", "session_id", "transcript_id", "key", "at")
    ModelReply.objects.bulk_create(
        ModelReply(
            model="claude-opus-4-1", **tokens, **{name: getattr(entry, name) for name in shared}
        )
        for entry in entries
    )


def load(client, path):
    headers = {"Host": "localhost"}
    if "bookmark" in path:
        headers["HX-Request"] = "true"
    response = client.get(path, headers=headers)
    assert response.status_code == 200
    return response.content


def queries_for(client, path):
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        load(client, path)
    return len(queries)


def measure():
    from django.core.management import call_command
    from django.db import connection

    from tests.support import rows

    call_command("migrate", verbosity=0)
    client = rows.person("operator")
    small = session_of(20, PARAGRAPH)
    others = {
        "20,000 entries": (session_of(2_000, PARAGRAPH), "at most 1.5"),
        "64 KB entries": (session_of(40, LONGEST), "at most 4"),
    }
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    for name, (paths, target) in others.items():
        for place, path in paths.items():
            baseline = timed(partial(load, client, small[place]), 5)
            ours = timed(partial(load, client, path), 5)
            compare(f"{connection.vendor}, {name}, {place}", ours, baseline, target)
            queries = f"{queries_for(client, path)} against {queries_for(client, small[place])}"
            print(f"  queries: {queries}; {len(load(client, path)) // 1000} KB")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    measure()
