"""A send's secret is kept for the pane alone, and only while the pane may need it."""

from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from fleet import clock, sends
from fleet.models import Agent, Send
from fleet.service import periodic
from tests.support import rows, until
from tests.support.panes import Fake
from tests.support.secret_forms import drawn
from tests.support.traces import rows_of
from tests.support.transcripts import name_file

KEY = "ghp_" + drawn(36)
TEXT = f"Use {KEY} now."


def test_a_secret_that_was_left_typed_can_be_cleared_and_is_then_forgotten(service):
    agent = Fake(service, "dialog-on-paste")
    send = service.send_is(agent.send(TEXT), "held")
    service.api.post(f"/sends/{send['id']}/cancel")
    agent.keys("2")
    agent.seen_as("draft")
    assert KEY in agent.reading().composer

    service.api.post(f"/sends/{send['id']}/clear", {"screen": agent.screen_token()})

    until(lambda: not agent.reading().composer)
    assert KEY not in str(rows_of(service)["fleet_send"])


@pytest.mark.django_db
def test_a_hook_that_reports_the_secret_confirms_its_send():
    agent = rows.bound_agent()
    send = sends.enqueue(agent, TEXT, "ann")
    send.move(Send.State.SENDING, step=Send.Step.ENTERING)
    name_file(agent, "", "prompt", prompt=TEXT)
    send.refresh_from_db()
    assert (send.state, send.text, send.unmasked) == ("delivered", "Use [masked] now.", "")


@pytest.mark.django_db
def test_a_secret_that_nobody_clears_is_forgotten_after_a_day():
    agent = rows.bound_agent()
    left, waiting = (sends.enqueue(agent, TEXT, "ann") for _ in range(2))
    left.move(Send.State.HELD, step=Send.Step.TYPING)
    left.move(Send.State.CANCELLED)
    Send.objects.update(changed_at=clock.ago(2 * 86400))
    periodic.apply_retention()
    assert list(Send.objects.exclude(unmasked="")) == [waiting]


@pytest.mark.django_db
def test_an_upgrade_masks_stored_sends_and_an_open_one_is_still_typed_whole():
    agent = rows.bound_agent(background=[{"kind": "shell", "label": TEXT}])
    for state, text in (("delivered", TEXT), ("queued", TEXT), ("queued", "Go on.")):
        sends.enqueue(agent, "", "ann").change(state=state, text=text)

    migrations = MigrationLoader(None).disk_migrations.values()
    [migration] = [each for each in migrations if "masked_sends" in each.name]
    migration.operations[-1].code(apps, SimpleNamespace(connection=connection))

    masked = "Use [masked] now."
    stored = Send.objects.order_by("pk").values_list("text", "unmasked")
    assert list(stored) == [(masked, ""), (masked, TEXT), ("Go on.", "")]
    assert Agent.objects.get().background == [{"kind": "shell", "label": masked}]
