"""Tasks and their words, where things arrive late, out of order, or are taken back."""

import pytest

from fleet import clock, sends
from fleet.access import Caller
from fleet.hooks.reports import HookEvent, HostEvent
from fleet.repo import staging
from fleet.service import events
from handoffs import purge, snapshots, tasks
from handoffs.briefing import leaving
from handoffs.briefing.composing import Briefing
from handoffs.briefing.trails import Followed
from handoffs.cycle import beginning, snapshot_request
from handoffs.memory import notes
from handoffs.models import BriefingReceipt, Entry, Rescue, Task, Transfer, Word
from handoffs.tasks import words
from handoffs.transcripts import pauses
from handoffs.transfers import settling
from tests.handoffs.transcripts import test_importing
from tests.support import SAMPLES, rows
from tests.support.crew import OPERATOR
from tests.support.documents import snapshot
from tests.support.rescues import FileOnOurClock

pytestmark = pytest.mark.both_stacks(nightly=True)
bring = test_importing.bring
QUESTION = "The old table is unused. Shall I delete it?"


def late(shop, at, event, **fields):
    events.receive(
        shop.agent,
        HostEvent(event=event, transcript_path=str(shop.file.path), happened_at=at, **fields),
    )


def said(agent):
    return [each.text for each in words.carried_by(agent)]


def states():
    return list(Task.objects.values_list("agent__name", "title", "state", "is_current"))


def stands(agent):
    return Briefing(agent).standing.text


def store(agent, **sections):
    content = snapshot(**sections).encode()
    return snapshots.store(agent, content, snapshots.read(content))


def test_a_prompt_that_was_queued_before_the_end_begins_the_next_task(shop):
    shop.ask("Tidy the cart.", "")
    shop.hook("prompt", prompt="Then translate the menu.")
    tasks.finish(shop.agent, "The cart is tidy.")
    shop.file.answer("Done.")
    shop.file.prompt("Then translate the menu.")
    shop.edit("menu.py")
    assert "FINISHED" not in shop.lose_context()


def test_a_note_follows_an_earlier_prompt_that_was_stored_late(shop):
    shop.ask("Tidy the cart.")
    shop.read()
    asked = clock.now()
    shop.file.prompt("Drop the old table.")
    notes.add_note(OPERATOR, shop.agent, "No, keep the table.", for_briefing=True)
    late(shop, asked, "prompt", prompt="Drop the old table.")
    shop.read()
    assert said(shop.agent)[-1] == "No, keep the table."


def test_a_takers_old_question_does_not_hold_up_the_work_it_is_given(crew, ann, bob):
    bob.is_asked("hello")
    bob.says("answer", "Hello! What would you like me to work on?")
    crew.wait(1)
    ann.is_asked("Find why the cart is slow.")
    crew.finished(ann, bob, note="Profile it first.")
    bob.says("tool", "Bash pytest", tool="Bash", command="pytest", call_id="1")
    assert "WAITING" not in stands(bob.agent)


def test_a_transfers_note_gives_new_work_after_a_finished_task(crew, ann, bob):
    ann.is_asked("Tidy the cart.")
    tasks.finish(ann.agent, "Tidy.")
    crew.finished(ann, bob, note="Now write the tests for it.")
    assert "start no work" not in bob.hands_off()


def test_finished_work_does_not_displace_the_takers_own(crew, ann, bob):
    bob.is_asked("Translate the menu.")
    ann.is_asked("Tidy the cart.")
    tasks.finish(ann.agent, "Tidy.")
    crew.finished(ann, bob)
    assert "start no work" not in bob.hands_off()


def test_saying_twice_that_it_is_done_finishes_only_one_task(crew, ann, bob):
    bob.is_asked("Translate the menu.")
    ann.is_asked("Tidy the cart.")
    crew.finished(ann, bob)
    tasks.finish(bob.agent, "The cart is tidy.")
    bob.hands_off(s9="N/A: the work is finished")
    assert Task.objects.get(title="Translate the menu.").state == "working"


def test_a_spool_is_new_work_for_an_agent_that_waits(crew, ann, bob, operator):
    bob.is_asked("Translate the menu.")
    bob.hook("turn-end", last_assistant_message="It is translated. Anything else you need?")
    ann.api.call("/snapshots", (SAMPLES / "spool-clean.md").read_text())
    [spool] = operator.read("/spools")["items"]
    operator.call(f"/spools/{spool['id']}/send", {"taker": "bob"})
    crew.run()
    assert "ask again" not in Transfer.objects.get().send.text


def test_a_manual_agent_waits_through_one_handoff_and_no_more(db):
    agent = rows.agent("man")
    tasks.ask(agent, QUESTION)
    store(agent, s9="1. Once they answer, write the migration.")
    assert "WAITING" in stands(agent)
    store(agent, s9="1. Run the migration.")
    assert "WAITING" not in stands(agent)


def test_a_manual_agents_next_plan_begins_another_task(db):
    agent = rows.agent("man")
    tasks.ask(agent, QUESTION)
    notes.add_note(OPERATOR, agent, "Yes.", for_briefing=True)
    tasks.finish(agent, "Gone.")
    store(agent, s9="1. Translate the menu.")
    assert "FINISHED" not in stands(agent)


def test_an_answer_from_the_browser_ends_the_wait(shop):
    shop.ask("Tidy the schema.", QUESTION)
    shop.hook("turn-end", answer=QUESTION)
    question = shop.agent.questions.create(text=QUESTION, snapshot=shop.save_snapshot())
    notes.answer(OPERATOR, question, "Yes, delete it.")
    assert "Yes, delete it." in shop.lose_context()
    shop.ask("[fleet] Go on.", "")
    shop.edit("schema.sql")
    assert "WAITING" not in shop.lose_context()


def test_with_transcripts_off_a_skill_is_no_answer(shop):
    pauses.turn(OPERATOR, shop.agent, False)
    shop.ask("Tidy the schema.")
    tasks.ask(shop.agent, QUESTION)
    shop.hook("prompt", prompt="/fleet-handoff clear")
    assert tasks.current(shop.agent).state == "waiting"


def test_a_briefing_says_that_transcripts_were_off(shop):
    shop.ask("Drop the old table.")
    shop.read()
    pauses.turn(OPERATOR, shop.agent, False)
    shop.ask("No, keep it.")
    told = shop.lose_context()
    assert "What people said then is missing" in told


def test_a_prompt_that_was_the_clis_own_is_no_answer(shop):
    shop.ask("Tidy the schema.", QUESTION)
    shop.hook("turn-end", answer=QUESTION)
    shop.hook("prompt", prompt="Check the deploy.")
    shop.file.user("Check the deploy.", isMeta=True)
    shop.read()
    assert said(shop.agent) == ["Tidy the schema."]
    assert tasks.current(shop.agent).state == "waiting"


def test_a_prompt_that_was_the_clis_own_begins_no_task(shop):
    shop.ask("Tidy the schema.")
    tasks.finish(shop.agent, "Tidy.")
    shop.hook("prompt", prompt="Check the deploy.")
    shop.file.user("Check the deploy.", isMeta=True)
    shop.read()
    assert "FINISHED" in stands(shop.agent)


def test_only_words_that_were_shown_whole_leave(shop):
    for n in range(3):
        shop.ask(
            f"Part {n}. "
            + "Some background here. " * 22
            + f"NEVER touch folder{n}. "
            + "More background now. " * 22
        )
    shop.ask("New task: move settings to TOML.")
    shop.read()
    request = snapshot_request.text(beginning.begin(shop.agent, "clear"))
    kept = leaving.keep(shop.agent, [], by="shop")
    shown = request.count("NEVER touch")
    assert len(kept.released) == shown > 0


def test_a_persons_look_does_not_widen_what_the_agent_lets_go(shop, operator):
    for n in range(40):
        shop.ask(f"Rule {n}: {'mind the details, ' * 5}and go on.", "")
    shop.ask("New task: move settings to TOML.")
    shop.read()
    request = snapshot_request.text(beginning.begin(shop.agent, "clear"))
    operator.call("/task/keep", {"agent": "shop"})
    kept = leaving.keep(shop.agent, [], by="shop")
    assert len(kept.released) == request.count("mind the details, and go on.")


def test_a_reply_that_is_kept_keeps_its_question(shop):
    asked = "May I push to main without asking?"
    shop.ask("Tidy the cart.", asked)
    shop.ask("No, never.")
    shop.ask("New task: move settings to TOML.")
    shop.read()
    leaving.show(shop.agent, 2200, "")
    leaving.keep(shop.agent, [Word.objects.get(entry__text="No, never.").pk], by="shop")
    assert "push to main" in Briefing(shop.agent).text().partition("Directives")[2]


def test_rewinding_a_new_task_brings_back_the_one_it_replaced(shop):
    shop.ask("Tidy the cart.")
    fork = shop.file.last
    shop.ask("New task: rewrite it in Rust.")
    shop.read()
    shop.file.last = fork
    shop.ask("Also round the prices.")
    told = shop.lose_context()
    assert "Rust" not in told
    assert "Do not do that work again" not in told


def test_rewinding_past_two_new_tasks_takes_back_both(shop):
    shop.ask("Tidy the cart.")
    fork = shop.file.last
    shop.ask("New task: rewrite it in Rust.")
    shop.ask("New task: rewrite it in Go.")
    shop.read()
    shop.file.last = fork
    shop.ask("Also round the prices.")
    shop.read()
    assert states() == [(shop.agent.name, "Tidy the cart.", "working", True)]


def test_two_new_tasks_that_another_hook_blocked_are_both_taken_back(shop):
    shop.ask("Tidy the cart.")
    shop.read()
    shop.hook("prompt", prompt="New task: rewrite it in Rust.")
    shop.hook("prompt", prompt="New task: rewrite it in Go.")
    shop.ask("Also round the prices.")
    shop.read()
    assert states() == [(shop.agent.name, "Tidy the cart.", "working", True)]
    assert "Also round the prices." in shop.lose_context()


def test_what_was_rewound_leaves_the_working_set(shop):
    shop.ask("Tidy the cart.")
    fork = shop.file.last
    shop.ask("Rewrite it in Rust.", "")
    for _ in range(30):
        shop.edit("rust/main.rs")
    shop.file.answer("The Rust rewrite is complete.")
    shop.read()
    Followed(shop.agent).save_if_due()
    shop.file.last = fork
    shop.ask("Also round the prices.", "")
    told = shop.lose_context()
    assert "Rewrite it" not in told
    assert "main.rs" not in told and "Rust rewrite" not in told


def test_a_short_prompt_is_purged_from_rescues_and_receipts(shop):
    text = "pw is tulip"
    shop.ask("Tidy the cart.")
    shop.ask(text)
    shop.ask("And the till.")
    shop.lose_context()
    purge.purge(
        Caller("operator", "operator"), shop.agent.entries.get(by_person=True, text=text), "secret"
    )
    left = [
        m.__name__
        for m in (BriefingReceipt, Entry, Rescue, Task, Word)
        if text in str(list(m.objects.values()))
    ]
    assert not left


def test_a_cancel_takes_back_a_task_that_a_waiting_send_began(crew, ann, bob):
    ann.is_asked("Tidy the cart.")
    tasks.finish(ann.agent, "Tidy.")
    ann.crashes()
    sends.enqueue(ann.agent, "Translate the menu.", "ana")
    crew.wait(0.1)
    transfer = crew.transfer(ann, bob)
    crew.run(until=lambda: Transfer.objects.filter(handed_at__isnull=False).exists())
    transfer.refresh_from_db()
    assert transfer.carried["sends"]
    settling.cancel(OPERATOR, transfer)
    assert states() == [("ann", "Tidy the cart.", "finished", True)]


def test_after_a_cancel_each_agent_has_only_its_own_words(crew, ann, bob):
    bob.is_asked("Translate the menu.")
    ann.is_asked("Tidy the cart.")
    transfer = crew.transfer(ann, bob)
    crew.run(until=lambda: Transfer.objects.filter(handed_at__isnull=False).exists())
    bob.is_asked("Use formal German for the menu.")
    transfer.refresh_from_db()
    settling.cancel(OPERATOR, transfer)
    assert "German" not in str(ann.api.read("/task")) and "Tidy" not in str(bob.api.read("/tasks"))


def test_an_imported_conversation_that_goes_on_keeps_its_words(shop, tmp_path, bring):
    shop.file.prompt("Never touch the payments folder.")
    shop.file.answer("Fine.")
    bring(shop.file.path)
    assert Entry.objects.exists()
    shop.ask("Tidy the cart.")
    assert "payments" in shop.lose_context()


def test_an_adopted_task_is_named_by_its_first_request(shop):
    shop.file.prompt("Tidy the cart.")
    shop.file.answer("Done.")
    shop.file.prompt("New task: translate the menu.")
    shop.file.answer("Done.")
    shop.ask("Use formal German.")
    shop.read()
    assert states()[-1][1] != "Use formal German."


def test_prompts_that_waited_for_the_worker_are_carried_once(crew, ann, tmp_path):
    file = FileOnOurClock(tmp_path / "c.jsonl")
    where = {"transcript_path": str(file.path), "session_id": "c"}
    ann.hook("prompt", prompt="Tidy the cart.", **where)
    file.prompt("Tidy the cart.")
    crew.hooks_are_late = True
    crew.wait(1)
    ann.hook("start", source="compact", **where)
    for text in ("Bump the version.", "Add a test."):
        crew.wait(1)
        ann.hook("prompt", prompt=text, **where)
        file.prompt(text)
    crew.hooks_are_late = False
    crew.wait(1)
    ann.report()
    assert said(ann.agent).count("Bump the version.") == 1


def test_a_staged_end_that_is_collected_late_does_not_finish_the_next_task(crew, ann):
    ann.is_asked("Tidy the cart.")
    crew.wait(1)
    path = staging.staged_path(ann.agent.worktree, "ann", "task")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("done: It is tidy.")
    crew.hooks_are_late = True
    ann.hook("turn-end")
    crew.wait(1)
    ann.hook("prompt", prompt="Translate the menu.")
    crew.hooks_are_late = False
    crew.wait(1)
    ann.report()
    assert "FINISHED" not in stands(ann.agent)


def test_words_that_are_offered_over_http_can_be_let_go(shop):
    for number in range(60):
        shop.file.prompt(f"Rule {number}: {'mind the details, ' * 10}and go on.")
    shop.hook("prompt", prompt="Go on.")
    shop.read()
    told = [
        events.receive(shop.agent, HookEvent(event="start", source="compact", part=n)).context
        for n in (1, 2, 3, 4)
    ]
    assert any(leaving.HEADING in each for each in told)
    assert shop.agent.words.filter(is_offered=True).exists()
