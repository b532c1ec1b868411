import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

POSTS = {"posted": (None, ""), "given up": (None, "It answered 500."), "waits": ("2026-01-01", "")}


@pytest.mark.nightly
def test_an_upgrade_posts_what_waited_for_the_webhook_and_nothing_else(tmp_path):
    env = {
        "DJANGO_SETTINGS_MODULE": "fleet.config.settings",
        "FLEET_HOME": str(tmp_path),
        "FLEET_WEBHOOK_URL": "http://127.0.0.1:9/",
        "FLEET_WEBHOOK_SECRET": "shared",
    }

    def django(*words):
        return subprocess.check_output([sys.executable, "-m", "django", *words], env=env, text=True)

    django("migrate", "fleet", "0016")
    with closing(sqlite3.connect(tmp_path / "fleet.sqlite3")) as database, database:
        database.executemany(
            "INSERT INTO fleet_alert (key, webhook_due_at, webhook_error, webhook_attempts,"
            " created_at, message, path) VALUES (?, ?, ?, 1, '2026-01-01 00:00:00', '', '/')",
            [(key, *post) for key, post in POSTS.items()],
        )
    django("migrate")
    program = (
        "from fleet.attention.alerts import destinations, notifying; [webhook] = destinations.configured();"
        "print([alert.key for alert in notifying.waiting_for(webhook.channel())])"
    )
    assert django("shell", "--no-imports", "-c", program) == "['waits']\n"
