"""Sends on real tmux, with a fake agent for faults."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.errors import Problem
from fleet.terminal.tmux import Tmux
from tests.released import rows
from tests.support import until
from tests.support.panes import Fake
from tests.support.service import Service

LONG = "word " * 820 + "end"


def steps(service, send):
    return [step["what"] for step in service.api.get(f"/sends/{send['id']}")["steps"]]


def accepted_of_two_clicks(service, path, **body):
    def click():
        try:
            service.api.post(path, body)
        except Problem:
            return False
        return True

    with ThreadPoolExecutor() as operators:
        clicks = [operators.submit(click), operators.submit(click)]
    return sum(each.result() for each in clicks)


@pytest.mark.both_stacks
def test_a_send_has_a_receipt_with_its_evidence(service):
    agent = Fake(service, hooks=True)
    send = service.fleet("send", agent.name, "hello", "--wait", "--json")
    assert (send["state"], send["reason"], send["typed"]) == ("delivered", None, True)
    assert send["detail"]
    assert steps(service, send) == ["queued", "typing", "entering", "delivered"]
    assert agent.submitted() == ["hello"]


@pytest.mark.parametrize("fault", ["digests=1", "drops-enter"])
def test_only_enter_is_repeated_until_the_text_is_really_submitted(service, fault):
    agent = Fake(service, fault)
    assert "enter again" in steps(service, agent.say(LONG))
    assert agent.submitted() == agent.events("paste") == [LONG]


@pytest.mark.both_stacks(nightly=True)
def test_discarded_input_is_a_visible_failure_that_blocks_the_pane(service):
    agent = Fake(service, "discards-paste")
    lost = agent.send("first")
    behind = agent.send("second")
    assert service.send_is(lost, "held")["typed"]
    third = service.fleet("send", agent.name, "third", "--wait", "--timeout", 1.5, "--json", code=5)
    assert third["state"] == "queued"
    assert agent.events("key") == []
    service.fleet("sends", "cancel", lost["id"])
    service.send_is(behind, "delivered")
    assert agent.submitted()[0] == "second"


def test_a_runtime_that_looks_idle_gets_one_copy_and_no_other_key(service):
    agent = Fake(service, "looks-idle=5")
    agent.say("once")
    assert (agent.submitted(), agent.events("key")) == (["once"], ["\r"])


@pytest.mark.both_stacks(nightly=True)
def test_an_emptied_composer_alone_is_unconfirmed_until_an_operator_says(parts):
    agent = Fake(parts, "swallows")
    send = parts.fleet("send", agent.name, "into the void", "--wait", "--json", code=4)
    assert parts.fleet("sends", "confirm", send["id"], "--json")["state"] == "delivered"
    assert parts.api.get("/audit")["items"][0]["what"] == "confirm"
    assert agent.events("paste") == ["into the void"]


@pytest.mark.guarantee(3)
@pytest.mark.both_stacks
def test_four_workers_and_doubled_messages_deliver_each_send_once_in_order(parts):
    for number in range(3):
        parts.start(f"worker-{number}")
    first = Fake(parts)
    agents = [first, *(Fake(parts, socket=first.socket) for _ in range(4))]
    # Besides the message of each send, every worker's sweep announces it again.
    sends = [agents[n % 5].send(f"text {n}") for n in range(50)]
    for send in sends:
        parts.send_is(send, "delivered", seconds=120)
    for offset, agent in enumerate(agents):
        its_own = [f"text {n}" for n in range(offset, 50, 5)]
        assert agent.events("paste") == agent.submitted() == its_own


@pytest.mark.guarantee(3)
@pytest.mark.both_stacks
def test_of_two_workers_on_a_socket_the_survivor_finishes_the_send_of_one_that_is_killed():
    with Service(up=False, FLEET_WORKER_LOST_SECONDS=6) as parts:
        agent = Fake(parts, hooks=True)
        parts.stop("worker")
        doomed = parts.start("worker", program=parts.faulty_worker("stall-after-paste"))
        sends = [agent.send(f"text {number}") for number in range(3)]
        until((parts.home / "stalled").exists, 60, parts.log)
        survivor = parts.start("worker-2")
        until(lambda: len(rows.of(parts)["fleet_worker"]) == 2, 60, parts.log)
        doomed.kill()

        for send in sends:
            parts.send_is(send, "delivered", seconds=90)
        assert agent.events("paste") == agent.submitted() == ["text 0", "text 1", "text 2"]
        assert survivor.poll() is None


@pytest.mark.guarantee(3)
@pytest.mark.both_stacks(nightly=True)
def test_a_worker_killed_at_any_step_never_causes_a_second_paste(parts):
    outcomes = {
        "before-paste": ("unconfirmed", []),
        "after-paste": ("delivered", ["text"]),
        "before-enter": ("delivered", ["text"]),
        "after-enter": ("delivered", ["text"]),
    }
    for step, (state, submitted) in outcomes.items():
        agent = Fake(parts)
        parts.stop("worker")
        send = agent.send("text")
        parts.start("worker", program=parts.faulty_worker(f"die-{step}")).wait(60)
        parts.start("worker")
        assert parts.send_is(send, "delivered", "held", "unconfirmed")["state"] == state
        assert agent.events("paste") == agent.submitted() == submitted
    assert any("died" in alert["message"] for alert in parts.api.get("/alerts")["items"])


@pytest.mark.both_stacks(nightly=True)
def test_a_send_to_an_agent_that_spins_for_ever_expires_visibly(service):
    agent = Fake(service)
    agent.say("spin")
    send = service.send_is(agent.send("later", expires_in=1), "expired")
    assert (send["reason"], send["typed"]) == ("busy", False)
    until(lambda: f"Send {send['id']} is expired" in str(service.api.get("/alerts")))


@pytest.mark.both_stacks(nightly=True)
def test_a_frozen_tmux_hangs_no_worker_and_gets_nothing_twice(parts):
    agent = Fake(parts)
    other = Fake(parts)
    server = int(agent.tmux("display", "-p", "#{pid}"))
    parts.stop("worker")
    parts.start(
        "worker", program=parts.faulty_worker("freeze-tmux-before-paste"), LC_ALL="C", LANG="C"
    )
    try:
        send = parts.send_is(agent.send("late"), "unconfirmed")
        other.say("台帳 meanwhile")
        assert "did not answer" in agent.seen_as("unknown")["trouble"]
    finally:
        os.kill(server, signal.SIGCONT)
    agent.seen_as("ready")
    parts.fleet("sends", "cancel", send["id"])
    agent.say("next")
    assert agent.events("paste") == ["next"]


@pytest.mark.both_stacks(nightly=True)
def test_a_hold_at_a_dialog_outlasts_the_expiry_and_goes_on_by_itself(service):
    agent = Fake(service)
    agent.keys("C-o")
    agent.shows("dialog")
    send = service.send_is(agent.send("patient", expires_in=1), "held")
    assert "Run the tests?" in service.fleet("sends", "show", send["id"])
    busy = Fake(service)  # its send takes longer to expire than ours would have
    busy.say("spin")
    service.send_is(busy.send("clock", expires_in=2), "expired")
    assert agent.events("answer") == agent.events("paste") == []
    agent.keys("2")
    service.send_is(send, "delivered")


@pytest.mark.guarantee(2)
@pytest.mark.both_stacks
def test_enter_is_withheld_and_an_operator_acts_only_on_the_screen_they_saw(service):
    agent = Fake(service, "dialog-on-paste")
    send = service.send_is(agent.send("careful"), "held")
    assert (send["reason"], send["typed"]) == ("dialog", True)
    too_soon = service.refusal(f"/sends/{send['id']}/release", {"screen": agent.screen_token()})
    assert too_soon.status == 409
    seen = agent.screen_token()
    agent.keys("C-o")
    until(lambda: "Drop the table?" in agent.screen())
    refusal = service.refusal(f"/agents/{agent.name}/answer", {"key": "1", "screen": seen})
    assert refusal.code == "screen-changed"
    assert "Drop the table?" in refusal.extra["capture"]
    assert agent.events("answer") == ["\x0f"]

    answer = f"/agents/{agent.name}/answer"
    assert accepted_of_two_clicks(service, answer, key="2", screen=agent.screen_token()) == 1
    release = f"/sends/{send['id']}/release"
    assert accepted_of_two_clicks(service, release, screen=agent.screen_token()) == 1
    service.send_is(send, "delivered")
    assert (agent.events("answer"), agent.submitted()) == (["\x0f", "2"], ["careful"])


def test_text_is_cleared_though_the_runtime_is_slow_to_show_it(service):
    agent = Fake(service, "dialog-on-paste", "slow-to-erase=3")
    send = service.send_is(agent.send("careful"), "held")
    agent.keys("2")
    agent.seen_as("draft")

    service.fleet("sends", "clear", send["id"], "--screen", agent.screen_token())

    assert (agent.reading().composer, agent.submitted()) == ("", [])


def test_text_that_a_person_adds_during_our_paste_is_never_submitted_or_cleared(service):
    agent = Fake(service, "person-types")
    send = service.send_is(agent.send("ours"), "held")
    assert (send["reason"], send["typed"]) == ("draft", True)
    for action in ("release", "clear"):
        refusal = service.refusal(f"/sends/{send['id']}/{action}", {"screen": agent.screen_token()})
        assert refusal.code == "not-our-text"
    assert (agent.reading().composer, agent.submitted()) == ("ours and mine", [])


def test_a_shell_whose_prompt_looks_like_a_composer_gets_no_key(service):
    agent = Fake(service)
    agent.keys("C-d")
    agent.seen_as("exited")
    assert service.send_is(agent.send("touch marker"), "held")["reason"] == "exited"
    assert agent.screen().endswith("❯")
    assert not (agent.worktree / "marker").exists()


def test_a_session_with_a_similar_name_gets_nothing(service):
    billing = Fake(service, session="billing")
    billing.tmux("set", "-g", "base-index", "1", ";", "set", "-g", "pane-base-index", "1")
    bill = Fake(service, session="bill", socket=billing.socket)
    bill.say("mine")
    bill.tmux("kill-session", "-t", "=bill")
    assert service.send_is(bill.send("not yours"), "failed")["reason"] == "gone"
    assert billing.events("paste") == []


def test_the_same_pane_id_on_a_new_tmux_server_is_refused(service):
    old = Fake(service)
    service.end_tmux(old.socket)
    new = Fake(service, socket=old.socket, bind=False)
    assert new.pane == old.pane
    assert service.send_is(old.send("stale"), "failed")["reason"] == "gone"
    assert new.events("paste") == []


def test_synchronised_panes_hold_a_send(service):
    agent = Fake(service)
    agent.tmux("set", "-w", "-t", agent.pane, "synchronize-panes", "on")
    assert "synchronize-panes" in service.send_is(agent.send("to all?"), "held")["detail"]


def test_tmux_itself_refuses_a_key_once_the_pane_has_changed(service):
    agent = Fake(service)
    tmux = Tmux(str(agent.socket))
    seen = tmux.look([agent.pane])[agent.pane]
    agent.keys("C-o")
    agent.shows("dialog")
    assert not tmux.press(seen, "Enter")
    assert not tmux.paste(seen, "late")
    assert agent.events("answer") == []


@pytest.mark.guarantee(7)
@pytest.mark.both_stacks(nightly=True)
def test_a_lost_worker_shows_on_agents_and_sends_and_raises_one_alert():
    with Service(up=False, FLEET_WORKER_LOST_SECONDS=5) as service:
        agent = Fake(service)
        service.stop("worker")
        send = agent.send("waiting")
        assert "fleet worker" in agent.seen_as("unknown")["trouble"]
        assert service.api.get(f"/sends/{send['id']}")["reason"] == "no-worker"
        assert "FAIL  worker" in service.fleet("doctor", code=1)
        until(lambda: service.api.get("/alerts")["items"])
        service.start("worker")
        service.send_is(send, "delivered")
        assert len(service.api.get("/alerts")["items"]) == 1
