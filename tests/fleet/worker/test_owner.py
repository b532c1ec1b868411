"""An agent's owner: what an event costs, what it trusts its cache for, and what outlives its death."""

import json
import math
import os
import subprocess
from contextlib import suppress
from unittest import mock

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from fleet import clock
from fleet.access import Caller
from fleet.agents import launching
from fleet.hooks import host_files, mailbox, script
from fleet.hooks.mailbox import Letter
from fleet.models import Agent, Episode, Revision, Worker
from fleet.presence import here
from fleet.service import periodic
from fleet.terminal.runtime import Stop
from fleet.worker import inbox
from fleet.worker.owner import Follow, Hooks, Look
from handoffs import tasks
from handoffs.cycle import beginning
from handoffs.memory import directives, notes
from tests.support import rows
from tests.support.documents import long_snapshot, snapshot
from tests.support.transcripts import ClaudeFile
from tests.support.worker import Killed
from tests.support.world import World, run_worker

pytestmark = pytest.mark.both_stacks
OPERATOR = Caller("ana", "operator")


def statements(action):
    """The first word of each, without those that begin or end a transaction, or lock a row."""
    with CaptureQueriesContext(connection) as queries:
        action()
    sql = [query["sql"].strip() for query in queries if "FOR NO KEY UPDATE" not in query["sql"]]
    words = ["check" if "fleet_revision revision" in each else each.split()[0] for each in sql]
    return [word for word in words if word not in ("SAVEPOINT", "RELEASE")]


def owner_of(world):
    return world.host.worker.scheduler.owner_of(world.agent_id)


def answer_to(world, event, **payload):
    letter = world.hook(event, **payload)
    world.report()
    answer = letter.with_name(f"{letter.name}.answer")
    return answer.read_text() if answer.exists() else ""


@pytest.mark.parametrize(
    ("event", "payload", "writes"),
    [
        (
            "prompt",
            {"prompt": "Go on."},
            ["UPDATE", "UPDATE", "INSERT", "SELECT", "INSERT", "UPDATE"],
        ),
        ("tool", {}, ["UPDATE", "UPDATE"]),
        ("tool-done", {}, ["UPDATE", "UPDATE"]),
        ("turn-end", {"last_assistant_message": "Done."}, ["UPDATE", "UPDATE", "UPDATE"]),
    ],
)
def test_an_ordinary_event_loads_no_fact_and_outdates_none(world, event, payload, writes):
    """A prompt asks only whether its transcript had it first."""
    for each in ("prompt", "tool", "tool-done", "turn-end") * 2:
        answer_to(world, each, prompt="Warm up.", last_assistant_message="Warm.")
    if event != "prompt":
        answer_to(world, "prompt", prompt="Begin.")
    revisions = Revision.objects.count()
    world.hook(event, **payload)

    made = statements(lambda: owner_of(world).handle(Hooks(world.process.key)))
    assert [word for word in made if word != "check"] == writes
    assert made.count("check") == 2
    assert Revision.objects.count() == revisions


def test_a_look_at_an_idle_agent_reads_nothing(world):
    world.take("Warm up.")
    run_worker(world, 2)
    assert statements(world.move_once) == ["check"]


def test_a_send_and_a_handoff_take_few_statements(world):
    run_worker(world, 1)  # the first look finds its account
    world.take("Warm up.")
    run_worker(world, 2)
    world.send("Go on.")
    assert len(statements(world.move_once)) <= 37

    handoff = beginning.begin(world.agent, "compact")
    world.stage(snapshot(handoff.nonce))
    world.hook("turn-end")
    assert len(statements(lambda: run_worker(world, 6))) <= 215
    assert "resume plan" in world.submitted[-1]


def test_a_write_from_outside_holds_for_the_very_next_event(world):
    assert answer_to(world, "tool", command="git push") == ""
    gate = directives.add_directive(world.agent, "No pushes.", "hard", "ana").gates.create(
        pattern="push"
    )
    assert "No pushes." in answer_to(world, "tool", command="git push")
    gate.delete()
    assert answer_to(world, "tool", command="git push") == ""

    assert answer_to(world, "prompt", prompt="One.") == ""
    notes.add_note(OPERATOR, world.agent, "Mind the refunds.", for_briefing=True)
    assert "Mind the refunds." in answer_to(world, "prompt", prompt="Two.")


def test_a_worker_that_gets_its_lease_back_trusts_nothing_that_it_knew(world):
    answer_to(world, "prompt", prompt="One.")
    other = Worker.objects.create(pid=2, pid_started=2)
    world.agent.session.change(prompts=7)  # as the other worker's events would
    Agent.objects.update(owner=other)
    Revision.objects.all().delete()

    answer_to(world, "prompt", prompt="Two.")
    assert (world.agent.session.prompts, world.agent.owner) == (8, here.worker)


def test_work_whose_message_was_lost_is_found_and_its_revisions_then_go(world):
    scheduler = world.host.worker.scheduler
    world.send("Go on.")
    scheduler.tick()
    assert Look() in owner_of(world).inbox

    run_worker(world, 3)
    scheduler.tick()
    assert world.submitted == ["Go on."]
    assert not Revision.objects.exists()


def test_the_agents_of_a_dead_worker_are_taken_over_and_those_of_a_live_one_are_not(world):
    other = Worker.objects.create(pid=2, pid_started=2)
    Agent.objects.update(owner=other)
    scheduler = world.host.worker.scheduler
    scheduler.take_over()
    scheduler.tick()
    assert not owner_of(world).inbox

    world.wait(60)
    scheduler.take_over()
    assert owner_of(world).inbox == [Look()]


def test_an_interrupted_turn_ends_and_its_agent_is_left_in_peace(world):
    world.hook("prompt", prompt="Fix the cart.")
    world.report()
    world.wait(9)
    owner = owner_of(world)
    owner.due = None
    run_worker(world, 1)
    owner.due = None
    world.host.worker.look(world.agent)

    agent = world.agent
    assert agent.turns.get().ending == "unreported"
    assert agent.turn_ended_at >= agent.prompted_at
    assert owner.due is None


def fallback_after_a_tick(world):
    owner = owner_of(world)
    world.host.worker.scheduler.tick()
    for message in (Look(), Follow()):
        assert message in owner.inbox
        owner.inbox.remove(message)
        with world.host.worker.as_owner_of(world.agent_id):
            owner.handle(message)
    return host_files.fallback_file(world.name).read_text()


def test_directives_that_change_while_the_agent_is_idle_reach_its_fallback(world):
    old = directives.add_directive(world.agent, "Push freely.", "auto", "ana")
    assert "Push freely." in fallback_after_a_tick(world)
    old.change(retired_at=clock.now())
    directives.add_directive(world.agent, "Never push.", "hard", "ana")
    written = fallback_after_a_tick(world)
    assert ("Never push." in written, "Push freely." in written) == (True, False)


def test_where_its_task_stands_reaches_its_fallback(world):
    directives.add_directive(world.agent, "Push freely.", "auto", "ana")
    assert "FINISHED" not in fallback_after_a_tick(world)
    tasks.finish(world.agent, "It is pushed.")
    world.host.worker.scheduler.tick()
    with world.host.worker.as_owner_of(world.agent_id):
        owner_of(world).handle(Look())
    assert "FINISHED" in fallback_after_a_tick(world)


def test_a_note_arrives_though_the_worker_dies_between_its_commit_and_its_answer(world):
    note = notes.add_note(OPERATOR, world.agent, "Mind the refunds.", for_briefing=True)
    world.hook("prompt", prompt="Go on.")
    with mock.patch.object(Letter, "wake", side_effect=Killed):
        run_worker(world, 1)
    note.refresh_from_db()
    assert (bool(note.given_at), world.told) == (True, [])

    run_worker(world, 1)
    assert "Mind the refunds." in world.told[0]
    assert world.agent.turns.count() == 1


def test_an_answer_that_waits_in_the_mailbox_is_not_given_up(world):
    lead = rows.Caller(rows.agent("boss", is_lead=True))
    world.agent.change(coordinator="boss")
    ask = lead.call("/asks", {"agent": world.name, "text": "How many fail?"})
    world.take = lambda text: world.submitted.append(text)  # its hooks come once we are dead
    run_worker(world, 1)
    world.hook("prompt", prompt=world.submitted[0])
    world.hook("turn-end", last_assistant_message="Three.")

    world.wait(120)
    world.agent.socket.change(seen_at=clock.now())  # the next worker has just begun
    for chore in list(periodic.steps_of_a_round())[1:]:
        chore()
    run_worker(world, 2)
    assert lead.read(f"/asks/{ask['id']}")["answer"] == "Three."


def test_an_agent_is_briefed_though_the_worker_dies_between_starting_and_binding_it(world):
    rows.Caller(world.agent).call("/snapshots", snapshot(big_picture="From yesterday."))
    world.exit()
    world.die_at("launched")
    with suppress(Killed):
        launching.launch(world.agent_id, world.agent.socket_path, "launch")
    mailbox.turn_away(world.process.key)  # its first hook found it unbound

    world.die_at("never")
    launching.launch(world.agent_id, world.agent.socket_path, "launch")
    assert "From yesterday." in answer_to(world, "prompt", prompt="Go on.")


def test_a_limit_whose_hook_was_lost_on_a_full_disk_is_found_in_the_transcript(world, tmp_path):
    file = ClaudeFile(tmp_path / "one.jsonl")
    named = {"transcript_path": str(file.path), "session_id": "one"}
    answer_to(world, "turn-end", **named)
    world.wait(30)
    message = {"role": "assistant", "content": [{"type": "text", "text": "Usage limit reached"}]}
    error = {"isApiErrorMessage": True, "error": "rate_limit", "timestamp": world.now().isoformat()}
    file.line("assistant", message=message, **error)
    world.wait(30)

    world.host.worker.follow(world.agent)
    run_worker(world, 5)
    assert (Episode.objects.get().kind, world.agent.turns.last().ending) == ("limit", "failed")


def test_a_briefing_is_composed_once_and_its_later_hooks_ask_the_database_nothing(
    world, monkeypatch
):
    monkeypatch.setattr(mailbox, "FIRST_PART_SECONDS", math.inf)  # files go by the real clock
    rows.Caller(world.agent).call("/snapshots", long_snapshot("", 25, "Marzipan."))
    key = world.process.key

    def fetch(part):
        letter = mailbox.folder() / f"{key}.{world.host.machine.new_process().key}"
        world.write(letter, f'{{"source": "compact"}}\n#fleet claude SessionStart {part} {key}\n')
        return letter.with_name(f"{letter.name}.answer")

    early = fetch(2)
    world.report()
    assert not early.exists()
    first = fetch(1)
    world.report()
    later = [fetch(part) for part in range(3, 9)]
    assert set(statements(world.report)) == {"check"}

    texts = [each.read_text() for each in (first, early, *later) if each.exists()]
    assert [f"part {number} of" in text for number, text in enumerate(texts, 1)] == [True] * len(
        texts
    )
    assert "Marzipan." in "".join(texts)
    assert (world.unreported, world.agent.sessions.count()) == ([], 2)


def test_a_full_mailbox_takes_no_more_tool_calls_but_knows_that_there_was_work(worker, monkeypatch):
    monkeypatch.setattr(script, "MOST_EVENTS", 3)
    script.write()
    agent = rows.bound_agent(host=here.worker.host)
    key = agent.binding.process_key

    def fire(hook, **payload):
        words = [script.path(), "hook", mailbox.folder().parent, "claude", hook]
        keys = {"FLEET_HOOK_KEYS": f"4194000-{len(mailbox.file_names())} {key} {key}"}
        subprocess.run(
            words, input=json.dumps(payload), env=os.environ | keys, text=True, check=True
        )

    for _ in range(5):
        fire("PostToolUse")
    fire("Stop")
    assert len(mailbox.event_names(key)) == 4

    worker.look(agent)
    agent.refresh_from_db()
    assert agent.worked_at and agent.turn_ended_at


def test_a_stop_behind_a_backlog_costs_no_more_than_its_events(db):
    def cost(count):
        world = World()
        with world.patches:
            for _ in range(count):
                world.hook("tool")
            world.hook("turn-end", stop=Stop(True, "Usage limit reached"))
            made = statements(world.report)
            assert world.agent.standing_stop()
            return len(made)

    assert cost(60) - cost(10) <= 50 * 4


def test_a_process_that_we_never_heard_start_is_briefed_by_its_first_hook(world):
    rows.Caller(world.agent).call("/snapshots", snapshot(big_picture="From yesterday."))
    answer_to(world, "prompt", prompt="Fix the cart.", session_id="first")
    world.agent.binding.change(conversation="")  # as a new binding has it

    assert "From yesterday." in answer_to(world, "prompt", prompt="Go on.", session_id="next")


def test_one_who_stands_in_for_the_owner_keeps_what_the_owner_stored_meanwhile(world):
    answer_to(world, "prompt", prompt="Fix the cart.")
    world.hook("turn-end")
    read = inbox.read

    def read_after_the_owner(*arguments):
        with mock.patch.object(inbox, "read", read):
            world.report()
        world.hook("prompt", prompt="Now the refunds.")
        return read(*arguments)

    with mock.patch.object(inbox, "read", read_after_the_owner):
        agent = world.host.worker.scheduler.current(world.agent_id)
    assert agent.binding.heard_at("turn-end")
    assert agent.followed_at == agent.turn_ended_at


def test_an_applied_event_is_not_applied_again_behind_one_that_began_before_it(world):
    slow = world.hook("tool")
    whole = slow.read_text()
    slow.write_text("{")
    world.hook("prompt", prompt="Fix the cart.")
    before = world.agent.session.prompts
    with mock.patch.object(Letter, "discard", side_effect=Killed):
        run_worker(world, 1)

    world.write(slow, whole)
    run_worker(world, 1)
    assert (world.unreported, world.agent.session.prompts) == ([], before + 1)


def test_a_label_that_a_purge_rewrites_leaves_the_cache(world):
    answer_to(world, "tool")
    Agent.objects.update(background=[{"kind": "shell", "label": "[purged]"}])
    answer_to(world, "tool")
    assert owner_of(world).state.agent.background == [{"kind": "shell", "label": "[purged]"}]


def test_a_part_that_an_earlier_briefing_left_is_not_given(world):
    key = world.process.key
    world.write(mailbox.folder() / f"{key}.part2", "Yesterday's plan.")
    world.wait(30)
    letter = mailbox.folder() / f"{key}.{world.host.machine.new_process().key}"
    world.write(letter, f'{{"source": "compact"}}\n#fleet claude SessionStart 2 {key}\n')
    world.report()
    assert (letter.exists(), letter.with_name(f"{letter.name}.answer").exists()) == (True, False)


def test_that_events_were_left_out_is_kept_until_the_database_has_it(world):
    world.write(mailbox.overflow_mark(world.process.key), "")
    away = mock.patch.object(inbox, "note_doubtful_work", side_effect=OperationalError)
    with away, pytest.raises(OperationalError):
        world.host.worker.scheduler.current(world.agent_id)

    assert world.host.worker.scheduler.current(world.agent_id).worked_at
    assert not mailbox.overflow_mark(world.process.key).exists()


def test_a_turn_that_a_tool_call_opens_again_is_looked_at_again(world):
    answer_to(world, "prompt", prompt="Fix the cart.")
    world.wait(9)
    run_worker(world, 2)
    assert world.agent.turns.get().ending == "unreported"
    owner_of(world).due = None

    answer_to(world, "tool")
    assert world.agent.turns.get().is_open
    assert owner_of(world).due
