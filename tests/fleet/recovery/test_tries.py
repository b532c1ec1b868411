"""When recovery prompts an agent after a limit or an error, on a clock that the test moves."""

from itertools import pairwise

import pytest

from fleet import agents, clock
from fleet.attention import recovery_prompts
from fleet.hooks.reports import HookEvent
from fleet.models import AuditEntry, Episode, Send, Socket
from fleet.recovery import tries
from fleet.service import events
from fleet.terminal.runtime import Stop
from tests.support import rows

pytestmark = pytest.mark.both_stacks
LIMIT = Stop(True, "You've hit your usage limit.")
ERROR = Stop(False, "API Error: 500")
IN_AN_HOUR = Stop(True, "Try again in 1 hour.")


@pytest.fixture
def auto(world, operator):
    Socket.objects.update(seen_at=clock.after(86400))  # its worker watches all day
    operator.call("/recovery", {"mode": "auto"})


def stop(world, cause):
    world.hook("turn-end", stop=cause)
    world.report()


def take_a_round(world):
    while world.move_once():
        pass


def minutes_until_each_try(world, cause, most):
    """Every try meets the same stop."""

    def refuse(text):
        world.submitted.append(text)
        world.hook("prompt", prompt=text)
        world.hook("turn-end", stop=cause)

    world.take = refuse
    stop(world, cause)
    moments = [clock.now()]
    while len(world.submitted) < most and Episode.objects.get().next_try_at:
        world.host.machine.time = Episode.objects.get().next_try_at
        take_a_round(world)
        moments.append(clock.now())
        assert len(world.submitted) == len(moments) - 1
    return [round((b - a).total_seconds() / 60) for a, b in pairwise(moments)]


def test_under_alert_a_stop_waits_for_a_person(world):
    stop(world, IN_AN_HOUR)
    world.wait(86400)
    Socket.objects.update(seen_at=clock.now())
    take_a_round(world)

    assert world.submitted == []
    assert "fleet recovery auto" in Episode.open().get().outlook


def test_a_limit_gets_one_audited_prompt_after_its_reset(world, auto):
    stop(world, IN_AN_HOUR)
    world.wait(3590)
    take_a_round(world)
    assert world.submitted == []

    for _ in range(3):
        world.wait(20)
        take_a_round(world)

    assert world.submitted == [recovery_prompts.AFTER_A_LIMIT]
    assert Episode.objects.get().resolution == "It is working again."
    assert AuditEntry.objects.get(what="recover").subject == world.name


def test_with_no_reset_the_gaps_grow_from_one_minute_to_thirty(world, auto):
    assert minutes_until_each_try(world, LIMIT, most=7) == [1, 2, 4, 8, 16, 30, 30]


def test_a_reset_that_is_always_at_hand_makes_no_tight_loop(world, auto):
    at_hand = Stop(True, "Try again in 1s.")
    assert minutes_until_each_try(world, at_hand, most=4) == [0, 2, 4, 8]


def test_an_error_gets_five_tries(world, auto):
    assert minutes_until_each_try(world, ERROR, most=9) == [1, 2, 4, 8, 16]
    assert "stopped after 5 tries" in Episode.open().get().outlook


def test_a_sign_in_error_gets_a_few(world, auto):
    signed_out = Stop(False, "Please run /login", needs_a_person=True)
    assert minutes_until_each_try(world, signed_out, most=9) == [1, 2, 4]
    assert "sign-in or billing" in Episode.open().get().outlook


@pytest.mark.parametrize("state", ["dialog", "draft", "busy", "unknown"])
def test_no_try_is_made_at_a_pane_that_is_not_ready(world, auto, state):
    stop(world, ERROR)
    world.agent.binding.change(state=state)
    world.wait(3600)
    tries.attend(world.agent)

    assert not Send.objects.exists()


def test_it_stands_down_when_a_person_prompts_first(world, auto):
    stop(world, ERROR)
    world.wait(61)
    tries.attend(world.agent)

    world.take("Leave that, and fix the build.")
    world.report()
    take_a_round(world)

    assert Send.objects.get().state == "cancelled"
    assert world.submitted == ["Leave that, and fix the build."]
    assert not Episode.open().exists()


def test_it_stands_down_when_the_episode_is_dismissed(world, auto, operator):
    stop(world, ERROR)
    world.wait(61)
    tries.attend(world.agent)

    operator.call(f"/attention/{Episode.objects.get().pk}/dismiss")
    world.wait(3600)
    take_a_round(world)

    assert world.submitted == []


def test_agents_that_share_a_limit_go_on_a_few_at_a_time(world, auto):
    eight = [rows.bound_agent() for _ in range(8)]
    for agent in eight:
        events.receive(agent, HookEvent(event="turn-end", stop=IN_AN_HOUR))
    world.wait(3600)

    prompted = []
    for _ in range(4):
        world.wait(tries.WITHIN_SECONDS + 1)
        Socket.objects.update(seen_at=clock.now())
        for agent in eight:
            tries.attend(agents.find(agent.name))
        prompted.append(Send.objects.count())

    assert prompted == [3, 6, 8, 8]


def test_an_agents_own_setting_outranks_the_fleets_until_it_inherits(world, auto, operator):
    own = {"agent": world.name, "mode": "alert"}
    assert operator.call("/recovery", own)["mode"] == "alert"
    assert operator.read("/recovery")["mode"] == "auto"
    assert operator.call("/recovery", own | {"mode": "inherit"})["mode"] == "auto"
