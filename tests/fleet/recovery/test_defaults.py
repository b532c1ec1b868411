"""A new install recovers, an upgraded one keeps its setting, and adoption says which it is."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from fleet.attention import recovery_policy
from fleet.models import Alert, RecoveryPolicy
from fleet.recovery import overnight
from tests.support import rows

pytestmark = pytest.mark.django_db


def upgrade():
    migration = import_module("fleet.migrations.0023_recover_by_default")
    migration.keep_the_old_default(apps, SimpleNamespace(connection=connection))


def test_a_new_install_recovers():
    upgrade()

    assert recovery_policy.policy_of(rows.bound_agent()).is_auto
    assert not Alert.objects.exists()


@pytest.mark.parametrize("chosen", [None, "alert", "auto"])
def test_an_upgrade_keeps_the_setting_and_tells_those_who_never_chose(chosen):
    agent = rows.bound_agent()
    if chosen:
        RecoveryPolicy.objects.create(mode=chosen)

    upgrade()

    assert recovery_policy.policy_of(agent).mode == (chosen or "alert")
    assert Alert.objects.filter(message__contains="fleet recovery auto").count() == (not chosen)


def test_the_forecast_promises_each_agent_only_what_holds_for_it():
    cart = rows.bound_agent("cart", launch_commands={"claude": ["claude"]})
    search = rows.bound_agent("search")
    search.binding.change(unprotected="unloaded")
    refunds = rows.bound_agent("refunds")
    RecoveryPolicy.objects.create(agent=refunds, mode="alert")

    will, will_not = "\n".join(overnight.forecast([cart, refunds, search])).split("But:")

    assert f"- Each of cart, refunds {overnight.RESCUED}." in will
    assert f"- cart {overnight.GOES_ON}." in will and f"- cart {overnight.REVIVED}." in will
    assert "search" not in will
    assert (
        "- refunds is not prompted" in will_not and "- search stays down after a crash" in will_not
    )
    assert "No alert reaches you" in will_not and "No dialog is answered" in will_not
