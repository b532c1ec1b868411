from datetime import timedelta

import pytest
from django.db.models import F

from fleet import clock
from fleet.models import Agent, Turn
from fleet.prepared import prepared

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks]


def columns_of(row):
    return {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}


def test_a_prepared_query_finds_what_the_plain_one_does():
    def turns(name, since):
        return Turn.objects.select_related("agent").filter(started_at__gt=since, agent__name=name)

    now, hour = clock.now(), timedelta(hours=1)
    for name in ("ada", "it's 100%s"):
        agent = Agent.objects.create(name=name, background=[{"label": name}])
        for began in (now - 2 * hour, now):
            Turn.objects.create(agent=agent, started_at=began, ended_at=began)
    quick = prepared(turns)

    for name, hours, count in [("ada", 1, 1), ("it's 100%s", 3, 2), ("nobody", 3, 0)]:
        found, expected = quick(name, now - hours * hour), turns(name, now - hours * hour)
        assert len(found) == count
        for ours, theirs in zip(found, expected, strict=True):
            assert columns_of(ours) == columns_of(theirs)
            assert columns_of(ours.agent) == columns_of(theirs.agent)


def test_a_change_writes_only_its_own_row_whatever_the_kind_of_column():
    ada, bob = (Agent.objects.create(name=name, event_at=clock.now()) for name in ("ada", "bob"))
    session = ada.open_session("start")
    assert ada.change(background=[{"label": "é"}], worked_at=clock.now(), event_at=None)
    assert session.change(prompts=F("prompts") + 2)

    for agent in (ada, bob):
        assert columns_of(Agent.objects.get(pk=agent.pk)) == columns_of(agent)
    assert Agent.objects.get(pk=ada.pk).session.prompts == 2
    Agent.objects.filter(pk=bob.pk).delete()
    assert not bob.change(headline="Gone.")
