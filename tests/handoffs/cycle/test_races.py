"""Orders of events that are rare, and would each lose work or say something untrue."""

from pathlib import Path
from unittest import mock

import pytest
from django.db import OperationalError

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.hooks import mailbox
from fleet.hooks.reports import HostEvent
from fleet.repo import staging
from fleet.service import events
from handoffs.briefing.composing import Briefing
from handoffs.cycle import beginning, hook_files, process, settling, verify
from handoffs.models import Handoff
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.world import run_worker

OPERATOR = Caller("operator", "operator")
pytestmark = pytest.mark.both_stacks


def verified(world, action):
    handoff = beginning.request_as(OPERATOR, world.agent, action)
    for _ in range(20):
        run_worker(world, 1)
        handoff.refresh_from_db()
        if handoff.stage == "verified":
            return handoff
        world.wait(5)
    raise AssertionError(handoff.stage)


def moves_of(handoff):
    return list(handoff.moves.order_by("pk").values_list("move", flat=True))


def test_a_prompt_that_interrupts_the_snapshots_turn_makes_it_stale(world):
    handoff = beginning.begin(world.agent, "clear")
    world.hook("prompt", prompt="Hand off")
    world.stage(snapshot(handoff.nonce))
    world.wait(1)
    world.hook("prompt", prompt="Wait, never touch production")
    world.wait(2)
    world.hook("turn-end")
    run_worker(world)
    assert world.submitted[0] != "/clear"


@pytest.mark.parametrize(("command", "is_fresh"), [("git status", True), ("git stash", False)])
def test_only_a_call_that_may_change_something_makes_the_snapshot_stale(world, command, is_fresh):
    handoff = beginning.begin(world.agent, "clear")
    world.hook("prompt", prompt="Hand off")
    world.stage(snapshot(handoff.nonce))
    world.wait(1)
    world.hook("tool", command=command)
    world.hook("turn-end")
    run_worker(world)
    assert (moves_of(handoff).count("refuse") == 0) == is_fresh
    assert (world.submitted[0] == "/clear") == is_fresh


def test_a_turn_that_only_the_screen_showed_makes_the_snapshot_stale(world):
    handoff = verified(world, "clear")
    world.wait(60)
    world.agent.binding.change(busy_at=world.now())
    run_worker(world)
    assert moves_of(handoff).count("verify") == 2


def test_a_hook_that_was_killed_while_it_wrote_counts_as_work(world):
    cut = mailbox.folder() / f"{world.process.key}.4194000-5"
    cut.write_text('{"tool_name": "Ed')
    world.report()
    assert world.agent.worked_at
    assert not cut.exists()


def test_a_persons_turn_is_no_evidence_for_a_send_that_a_dead_worker_left(world):
    send = world.send("Important text")
    world.die_at("enter")
    run_worker(world, 1)
    world.at_each_touch = lambda moment: None
    world.composer = ""
    world.wait(600)
    world.is_busy = True
    run_worker(world, 1)
    send.refresh_from_db()
    assert send.state == "unconfirmed"


@pytest.mark.guarantee(2)
def test_opencode_gets_no_text_in_a_turn_that_it_has_reported_but_not_drawn(world):
    world.agent.change(runtime="opencode")
    world.hook("prompt", prompt="The first.")
    world.wait(8)
    world.send("The second.")

    run_worker(world)
    assert world.pasted == []

    world.hook("turn-end")
    run_worker(world)
    assert world.submitted == ["The second."]


def test_a_compaction_while_a_restart_waits_is_not_told_as_the_restart(world):
    verified(world, "restart")
    world.agent.change(background=[{"kind": "shell", "label": "dev server"}])
    run_worker(world, 3)
    events.receive(world.agent, HostEvent(event="start", source="compact", happened_at=world.now()))
    assert Briefing(world.agent).cause == "unplanned"


def test_a_skill_that_is_heard_of_hours_late_begins_nothing(world):
    asked = HostEvent(
        event="prompt", prompt="/fleet-handoff clear", happened_at=world.now(), heard=False
    )
    world.wait(6 * 3600)
    events.receive(world.agent, asked)
    assert not Handoff.objects.exists()


def test_a_compaction_from_before_a_request_does_not_overtake_it(world):
    world.hook("prompt", prompt="Work")
    world.hook("compacted", trigger="auto")
    world.hook("start", source="compact")
    world.take("More work")
    world.wait(3600)
    handoff = beginning.request_as(OPERATOR, world.agent, "compact")
    run_worker(world)
    assert moves_of(handoff)[-1] == "finish"


def cancel_is_refused(world):
    with pytest.raises(Problem, match="being carried out"):
        settling.cancel(OPERATOR, Handoff.live(world.agent))


def test_a_restart_cannot_be_cancelled_between_its_two_processes(world):
    handoff = beginning.request_as(OPERATOR, world.agent, "restart")
    with mock.patch.object(process, "prepare_briefing", lambda _: cancel_is_refused(world)):
        run_worker(world)
    assert moves_of(handoff)[-1] == "finish"


def test_a_clear_cannot_be_cancelled_between_its_paste_and_its_enter(world):
    verified(world, "clear")
    world.at_each_touch = lambda _: world.composer == "/clear" and cancel_is_refused(world)
    run_worker(world)
    assert "/clear" in world.submitted


def test_work_that_begins_while_the_pane_is_made_ready_keeps_the_process(world):
    handoff = verified(world, "restart")

    def work(moment):
        if moment == "make way":
            world.wait(1)
            world.take("One more thing")

    world.at_each_touch = work
    run_worker(world, 2)
    assert "end-process" in moves_of(handoff)
    assert "retire-process" not in moves_of(handoff)


def test_a_locked_database_is_not_held_against_the_snapshot(world):
    handoff = beginning.request_as(OPERATOR, world.agent, "clear")
    run_worker(world, 1)
    locked = mock.patch.object(verify.snapshots, "store", side_effect=OperationalError("locked"))
    with locked:
        run_worker(world, 1)
    world.wait(2)
    run_worker(world)
    assert "refuse" not in moves_of(handoff)
    assert moves_of(handoff)[-1] == "finish"


def test_a_mended_answer_replaces_the_first(db, tmp_path):
    agent = rows.bound_agent(worktree=str(tmp_path))
    handoff = beginning.begin(agent, "clear")
    staging.prepare(str(tmp_path))
    for picture in ("First try", "Mended"):
        answer = snapshot(handoff.nonce, big_picture=picture)
        hook_files.stage_answer(
            HostEvent(event="turn-end", answer=answer, happened_at=clock.now()), handoff
        )
    assert "Mended" in Path(handoff.path).read_text()
