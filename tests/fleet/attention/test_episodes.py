"""One cause gives one episode and one alert, and the episode ends when its cause does."""

import time

import pytest
from django.db.models.sql import Query

from fleet import background, clock, sends
from fleet.attention import announcing, rounds
from fleet.hooks.reports import HookEvent
from fleet.models import Alert, Episode, Socket
from fleet.service import events, periodic
from fleet.terminal.runtime import Stop
from handoffs.board.episodes import review
from tests.support import rows

pytestmark = pytest.mark.both_stacks
LIMIT = Stop(True, "You've hit your usage limit.")


def later(world, seconds):
    """Time passes while the worker watches, and the web process takes a round."""
    world.wait(seconds)
    Socket.objects.update(seen_at=clock.now())
    review()


def open_kinds():
    return list(Episode.open().values_list("kind", flat=True))


def hit_limit(agent):
    events.receive(agent, HookEvent(event="turn-end", stop=LIMIT))


def test_a_dialog_is_shown_at_once_and_told_once_after_thirty_seconds(world):
    world.agent.binding.change(state="dialog", state_at=clock.now())

    later(world, 1)
    assert (open_kinds(), Alert.objects.count()) == (["dialog"], 0)
    later(world, 30)
    later(world, 3600)
    assert Alert.objects.get().message.startswith(f"{world.name} stopped at a dialog.")

    world.agent.binding.change(state="ready")
    later(world, 1)
    assert Episode.objects.get().resolution == "The dialog closed."


def test_a_round_with_nothing_wrong_builds_one_query(world, monkeypatch):
    later(world, 60)
    compiled = []
    get_compiler = Query.get_compiler
    monkeypatch.setattr(
        Query, "get_compiler", lambda *a, **k: compiled.append(a[0]) or get_compiler(*a, **k)
    )
    review()
    assert len(compiled) == 1


def test_the_doctor_says_of_a_suspended_process_what_its_episode_says(world, operator):
    Socket.objects.update(host=world.agent.host)
    world.agent.binding.change(ending="adrift")
    later(world, 1)
    problems = [check["problem"] for check in operator.read("/doctor")["items"]]
    assert Episode.objects.get().detail in problems


def test_a_dialog_that_is_soon_answered_wakes_nobody(world):
    world.agent.binding.change(state="dialog", state_at=clock.now())
    later(world, 5)
    world.agent.binding.change(state="ready")
    later(world, 5)
    later(world, 60)

    assert (Episode.objects.count(), open_kinds(), Alert.objects.count()) == (1, [], 0)


def test_a_dismissed_episode_stays_away_until_its_cause_comes_again(world, operator):
    world.agent.binding.change(state="dialog", state_at=clock.now())
    later(world, 1)
    dismiss = f"/attention/{Episode.objects.get().pk}/dismiss"

    assert operator.call(dismiss)["resolution"] == "operator dismissed it."
    assert operator.call(dismiss, status=409)["code"] == "episode-over"
    later(world, 60)
    assert (open_kinds(), Alert.objects.count()) == ([], 0)

    for state in ("ready", "dialog"):
        world.agent.binding.change(state=state, state_at=clock.now())
        later(world, 1)
    assert open_kinds() == ["dialog"]


def test_a_busy_agent_has_stalled_only_without_any_sign_of_work(world, settings):
    world.agent.binding.change(state="busy", state_at=clock.now())
    later(world, settings.FLEET_STALLED_SECONDS - 10)
    world.agent.binding.change(stirred_at=clock.now())
    later(world, 20)
    assert open_kinds() == []

    later(world, settings.FLEET_STALLED_SECONDS)
    assert open_kinds() == ["stalled"]

    world.agent.change(event_at=clock.now())
    later(world, 1)
    assert open_kinds() == []


def test_an_unreadable_screen_is_blind_but_a_redraw_is_not(world):
    world.agent.binding.change(state="unknown", state_at=clock.now(), idle_at=clock.now())
    later(world, 3)
    assert open_kinds() == []
    later(world, 7)
    assert open_kinds() == ["blind"]


def test_a_send_that_waits_out_a_redraw_needs_nobody(world):
    world.send("Go on.").move("held", "unknown")
    later(world, 3)
    assert open_kinds() == []
    later(world, 7)
    assert open_kinds() == ["send"]


def test_agents_whose_worker_is_lost_are_blind_and_raise_no_alert_each(world):
    rows.bound_agent()
    for _ in range(2):
        world.wait(30)
        review()
    assert (open_kinds(), Alert.objects.count()) == (["blind", "blind"], 0)

    later(world, 1)
    assert open_kinds() == []


def test_a_send_raises_no_alert_though_its_worker_is_back_before_alerts_go_out(world, monkeypatch):
    sends.enqueue(rows.bound_agent(), "Run the tests.", "alice")
    world.wait(30)
    with monkeypatch.context() as not_yet:
        not_yet.setattr(announcing, "announce", lambda: None)
        review()
    Socket.objects.update(seen_at=clock.now())
    announcing.announce()
    assert "send" in open_kinds()
    assert not Alert.objects.exists()


def test_twenty_agents_at_one_accounts_limit_make_one_alert_that_names_them(world):
    twenty = [rows.bound_agent(f"builder-{number:02}") for number in range(20)]
    for agent in twenty[:15]:
        hit_limit(agent)
        later(world, 0.2)
    later(world, 5)
    for agent in twenty[15:]:
        hit_limit(agent)
        later(world, 60)

    message = Alert.objects.get().message
    assert message.startswith("20 agents hit a usage limit: builder-00, builder-01")
    assert all(agent.name in message for agent in twenty)


def test_the_most_pressing_episode_is_the_agents_attention(world, operator):
    assert operator.read(f"/agents/{world.name}")["attention"] is None
    hit_limit(world.agent)
    world.agent.binding.change(state="dialog", state_at=clock.now())
    later(world, 1)

    attention = operator.read(f"/agents/{world.name}")["attention"]
    assert sorted(attention) == ["detail", "kind", "since"]
    assert attention["kind"] == "dialog"
    assert [each["kind"] for each in operator.read("/attention")["items"]] == ["dialog", "limit"]


def test_an_error_that_quotes_a_key_does_not_carry_it_into_an_alert(world):
    key = "sk-ant-api03-" + "a1B2" * 12
    events.receive(world.agent, HookEvent(event="turn-end", stop=Stop(False, f"Bad key {key}")))
    later(world, 30)

    assert key not in Alert.objects.get().message + Episode.objects.get().detail


def test_after_the_host_has_slept_nothing_is_judged_until_workers_could_report(world, monkeypatch):
    slept = rounds.Progress(last_round=time.monotonic(), last_round_by_wall=time.time() - 8 * 3600)
    monkeypatch.setattr(rounds, "progress", slept)
    monkeypatch.setattr(background, "close_old_connections", lambda: None)
    world.wait(8 * 3600)

    periodic.take_round()
    assert (open_kinds(), Alert.objects.count()) == ([], 0)

    slept.waking_until = 0
    periodic.take_round()
    assert open_kinds() == ["blind"]


def test_an_old_episode_stays_and_its_screen_goes(world, settings):
    old, standing = (world.agent.episodes.create(kind=k, capture="$") for k in Episode.DOWN)
    old.resolve("It was revived.")
    world.wait((settings.FLEET_RETENTION_DAYS + 1) * 86400)

    periodic.apply_retention()

    assert dict(Episode.objects.values_list("pk", "capture")) == {old.pk: "", standing.pk: "$"}


def test_a_quiet_fleet_is_reviewed_every_other_round_and_a_change_at_once(db, monkeypatch):
    taken = []
    monkeypatch.setattr(rounds, "progress", rounds.Progress())
    monkeypatch.setattr(periodic, "take_round", lambda: taken.append(number))
    for number in range(7):
        if number == 5:
            rows.agent()
        periodic.take_round_unless_quiet()
    assert taken == [0, 2, 4, 5]
