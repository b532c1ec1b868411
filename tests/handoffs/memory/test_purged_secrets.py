"""An agent still has a purged secret in its context, and may well write it again."""

import pytest

from fleet.models import PurgedSecret
from handoffs.formats.document import parse
from handoffs.memory import amending
from handoffs.models import Directive, Finding, Proposal, StateValue, Todo
from tests.support.documents import snapshot

pytestmark = pytest.mark.both_stacks(nightly=True)
SAID, KEPT = "Use tulip-4711 there.", "Use [purged] there."


@pytest.fixture(autouse=True)
def purged(db):
    PurgedSecret.remember("tulip-4711")


@pytest.mark.parametrize(
    ("path", "model"), [("/directives", Directive), ("/todos", Todo), ("/proposals", Proposal)]
)
def test_it_is_cut_from_what_an_agent_adds(agent, path, model):
    agent.call(path, {"text": SAID})
    assert model.objects.get().text == KEPT


def test_it_is_cut_from_a_directive_for_the_fleet(operator):
    operator.call("/directives", {"text": SAID, "fleet": True})
    assert Directive.objects.get().text == KEPT


def test_it_is_cut_from_a_kept_value(agent):
    assert agent.call("/state", {"key": "login", "value": SAID})["value"] == KEPT
    assert not agent.call("/state", {"key": "login", "value": SAID})["changed"]
    assert StateValue.objects.get().value == KEPT


def test_it_is_cut_from_a_to_do_that_is_reworded(agent):
    todo = agent.call("/todos", {"text": "Sign in."})
    amending.apply(agent.holder, parse(f"<!-- todo-reword: {todo['id']} {SAID} -->".encode()))
    assert Todo.objects.get().text == KEPT


def test_it_is_cut_from_the_reason_for_keeping_a_finding(agent):
    finding = Finding.objects.create(snapshot_id=agent.call("/snapshots", snapshot())["id"])
    agent.call(f"/findings/{finding.pk}", {"keep": "agent", "reason": SAID})
    assert Finding.objects.get().reason == KEPT
