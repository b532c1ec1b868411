"""An agent has one status, and every page, route and command shows that one."""

import re

import pytest

from fleet import clock
from fleet.models import Episode
from handoffs import holdings, status, tasks
from handoffs.models import Transfer
from handoffs.tasks import recording
from tests.support import rows
from tests.support.forms import forms_in
from tests.support.nights import episode, keep_watch

pytestmark = pytest.mark.both_stacks


@pytest.fixture
def ada(db, monkeypatch):
    keep_watch(monkeypatch)
    agent = rows.bound_agent("ada")
    agent.binding.change(state="ready", hooked=True)
    return agent


def stop(agent, kind, **fields):
    if kind in Episode.DOWN:
        agent.binding.change(state="exited", ending=kind)
    return episode(agent, kind, 1, binding=agent.binding, **fields)


def dismissed(agent, operator, kind, **fields):
    stopped = stop(agent, kind, **fields)
    operator.call(f"/attention/{stopped.pk}/dismiss")
    return stopped


def ask(agent):
    recording.from_hook(agent, None, "Round the prices.", clock.now(), None)
    tasks.ask(agent, "In cents?")


def hand_over(giver, taker):
    done = {"state": "done", "handed_at": clock.now(), "deadline": clock.now()}
    return Transfer.objects.create(giver=giver, taker=taker, **done)


SCENES = {
    "ready": lambda ada, _: None,
    "limit": lambda ada, _: stop(ada, "limit"),
    "limit, dismissed": lambda ada, operator: dismissed(ada, operator, "limit"),
    "error, dismissed": lambda ada, operator: dismissed(ada, operator, "error"),
    "crashed, dismissed": lambda ada, operator: dismissed(ada, operator, "crashed"),
    "waiting": lambda ada, _: ask(ada),
    "handoff": lambda _, operator: operator.call("/handoffs", {"agent": "ada", "action": "clear"}),
    "transfer": lambda _, operator: operator.call(
        "/transfers", {"giver": "ada", "taker": rows.bound_agent("bob").name}
    ),
    "gave-work": lambda ada, _: hand_over(ada, rows.bound_agent("bob")),
    "unprotected": lambda ada, _: ada.binding.change(unprotected="unloaded"),
}


def word_after(mark, page):
    return re.search(r'<span class="state \w+">([\w-]+)<', page.partition(mark)[2])[1]


@pytest.mark.parametrize("scene", SCENES)
def test_every_door_shows_the_same_status(ada, operator, scene):
    SCENES[scene](ada, operator)

    shown = {
        "board": word_after('<td class="how">', operator.page("/", q="ada")),
        "heading": word_after("<h1>", operator.page("/agents/ada/")),
        "timeline": word_after('<div class="lanes">', operator.page("/timeline/", q="ada")),
        "agent": operator.read("/agents/ada")["status"],
        "list": operator.read("/agents")["items"][0]["status"],
        "status": operator.read("/status", agent="ada")["items"][0]["status"],
        "wait": operator.read("/progress", agent="ada")["items"][0]["status"],
    }

    assert shown == dict.fromkeys(shown, scene.partition(",")[0])
    assert operator.read("/agents/ada")["state"] in ("ready", "exited")  # as scripts know it


def test_a_dismissed_crash_is_not_over_and_can_be_revived(ada, operator):
    crash = dismissed(ada, operator, "crashed")

    assert operator.read("/status")["settled"] == []
    assert "crashed: since" in operator.page("/timeline/")
    for path in ("/", "/agents/ada/", crash.get_absolute_url()):
        assert "ReviveForm" in [form.name for form in forms_in(operator.page(path))]


@pytest.mark.parametrize("sign", ["prompted_at", "worked_at", "reset"])
def test_a_dismissed_limit_stands_until_something_shows_that_it_is_over(ada, operator, sign):
    limit = dismissed(ada, operator, "limit", resets_at=clock.after(600))
    assert operator.read("/progress", agent="ada")["items"][0]["reason"] == "limit"
    assert operator.read("/status")["settled"] == []

    if sign == "reset":
        limit.change(resets_at=clock.ago(1))
    else:
        ada.change(**{sign: clock.after(1)})

    assert operator.read("/agents/ada")["status"] == "ready"
    assert [each["kind"] for each in operator.read("/status")["settled"]] == ["limit"]


def test_a_giver_has_work_again_when_it_is_given_back(ada):
    bob = rows.bound_agent("bob")
    bob.binding.change(state="ready")
    for giver, taker in [(ada, bob), (bob, ada)]:
        hand_over(giver, taker)
        assert holdings.stood_down_by(giver)
        assert status.of(giver) == ("gave-work", f"work given to {taker}", False)
        assert status.of(taker).word == "ready"


def test_the_queue_does_not_call_a_limited_agent_busy_with_its_task(ada, operator):
    recording.from_hook(ada, None, "Round the prices.", clock.now(), None)
    operator.call("/tasks", {"text": "Round the refunds.", "agent": "ada"})
    stop(ada, "limit")

    page = operator.page("/queue/")
    assert "ada is stopped (limit)" in page
    assert word_after("Under way", page) == "limit"


def test_the_timeline_draws_blindness_apart_from_a_crash_within_it(ada, operator):
    episode(ada, "blind", 3, 1)
    episode(ada, "crashed", 2, 1.5)

    marks = re.findall(r'class="mark-(\w+)" href', operator.page("/timeline/"))
    assert marks == ["unwatched", "stop"]
