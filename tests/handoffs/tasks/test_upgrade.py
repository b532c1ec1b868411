"""An agent that is in the middle of its work at an upgrade keeps all that it was told."""

import subprocess
import sys

import pytest

BEFORE = """
from datetime import timedelta
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

executor = MigrationExecutor(connection)
target = [("handoffs", "0017_turns_in_the_core"), *executor.loader.graph.leaf_nodes("fleet")]
executor.migrate(target)
apps = executor.loader.project_state(target).apps
minutes = iter(timezone.now() - timedelta(minutes=60 - each) for each in range(60))

def add(model, **fields):
    return apps.get_model(model).objects.create(**fields)

def agent(name):
    made = add("fleet.Agent", name=name, runtime="claude")
    made.session = add("fleet.Session", agent=made, cause="start")
    made.save()
    return made

def says(to, text):
    file = add("handoffs.Transcript", agent=to, path=text)
    whose = {"agent": to, "session": to.session, "transcript": file, "key": text[:32]}
    add("handoffs.Entry", kind="prompt", by_person=True, at=next(minutes), text=text, **whose)

ann, bob = agent("ann"), agent("bob")
says(ann, "Parse dates with dateutil.")
says(ann, "/fleet-compact")
never_got = {"text": "Mind leap years.", "author": "ana", "remarks": ["which it never got"]}
asked = [never_got | {"at": next(minutes).isoformat()}]
done = {"state": "done", "deadline": timezone.now(), "handed_at": next(minutes)}
add("handoffs.Transfer", giver=ann, taker=bob, note="Be quick.", asked=asked, **done)
says(bob, "No, use our helper.")
says(ann, "Translate the menu.")
add("handoffs.HeardPrompt", agent=bob, session=bob.session, text="And the times.")
"""
AFTER = """
from fleet.models import Agent
from handoffs.tasks import current, words
for agent in Agent.objects.order_by("pk"):
    print(current(agent).title, [said.text for said in words.carried_by(agent)])
"""


@pytest.mark.nightly
def test_words_from_before_tasks_are_carried_by_whoever_has_their_work(tmp_path):
    env = {"DJANGO_SETTINGS_MODULE": "fleet.config.settings", "FLEET_HOME": str(tmp_path)}

    def django(*words):
        return subprocess.check_output([sys.executable, "-m", "django", *words], env=env, text=True)

    django("shell", "--no-imports", "-c", BEFORE)
    django("migrate")

    assert django("shell", "--no-imports", "-c", AFTER).splitlines() == [
        "Translate the menu. ['Translate the menu.']",
        "Parse dates with dateutil. ['Parse dates with dateutil.', 'Mind leap years.', "
        "'Be quick.', 'No, use our helper.', 'And the times.']",
    ]
