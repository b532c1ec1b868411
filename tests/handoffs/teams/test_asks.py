"""An ask gets the answer of its own turn, or the reason why it gets none."""

import pytest

from fleet import clock, sends
from fleet.attention import recovery_prompts
from fleet.models import Episode, Send, Socket
from fleet.terminal.runtime import Stop
from handoffs.cycle import prompts
from handoffs.models import Ask, Handoff, Transfer
from handoffs.models.cycle import State
from handoffs.teams import asks
from tests.support.rescues import Talker
from tests.support.teams import Member, lead_and_worker, take_round

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks]
LIMIT = Stop(is_limit=True, message="You have hit your limit.")


def outcome(ask):
    return ask["state"], ask["answer"] or ask["reason"]


def test_each_ask_gets_the_answer_of_its_own_turn_though_the_words_are_the_same():
    boss, worker = lead_and_worker()
    worker.hook("prompt", prompt="A person's task")
    first, second = boss.ask(), boss.ask()

    worker.end_turn("For the person.")
    assert outcome(boss.again(first)) == ("open", None)
    for answer in ("Three.", "None now."):
        worker.take_prompt()
        worker.hook("turn-end", answer="A subagent's words.", subagent=True)
        worker.end_turn(answer)

    assert outcome(boss.again(first)) == ("answered", "Three.")
    assert outcome(boss.again(second)) == ("answered", "None now.")
    assert boss.again(first)["text"] == "How many tests fail?"


def test_an_answer_comes_with_transcripts_off_and_is_masked(operator):
    boss, worker = lead_and_worker()
    operator.call("/transcripts/keeping", {"on": False})
    ask = boss.ask()
    worker.take_prompt()

    worker.end_turn("It is at https://shop:hunter2hunter2@db.example/ now.")

    answer = boss.again(ask)["answer"]
    assert answer.startswith("It is at")
    assert "hunter2" not in answer


@pytest.mark.parametrize("secret", ["", "quokka"])
def test_a_purge_reaches_an_answer_however_short(operator, tmp_path, secret):
    worker = Talker(tmp_path)
    worker.ask("Which password?", answer="quokka")
    worker.read()
    send = sends.enqueue(worker.agent, "Which password?", "operator")
    send.move(Send.State.CANCELLED, "operator", "")
    ask = worker.agent.asks.create(send=send, state=Ask.State.ANSWERED, answer="quokka")
    entry = worker.agent.entries.get(kind="answer")

    operator.call(f"/transcripts/{entry.pk}/purge", {"reason": "A password.", "secret": secret})

    assert operator.read(f"/asks/{ask.pk}")["answer"] == "[purged]"


def test_after_an_interruption_the_next_turns_answer_is_not_passed_off():
    boss, worker = lead_and_worker()
    ask = boss.ask()
    worker.take_prompt()
    worker.show("ready")

    worker.hook("prompt", prompt="Never mind that. What time is it?")
    worker.end_turn("Noon.")

    assert outcome(boss.again(ask)) == ("failed", "interrupted")


def test_a_turn_that_ends_unreported_fails_the_ask_but_not_while_the_host_is_away(later):
    boss, worker = lead_and_worker()
    ask = boss.ask()
    worker.take_prompt()
    later(600)
    assert outcome(boss.again(ask)) == ("open", None)

    worker.agent.binding.change(state="ready", state_at=clock.ago(60))
    Socket.objects.update(seen_at=clock.ago(3600))
    take_round()
    assert boss.again(ask)["state"] == "open"
    assert boss.again(ask)["reason"]

    later(1)
    assert outcome(boss.again(ask)) == ("failed", "no-answer")


def test_a_limit_ends_the_wait_and_the_turn_after_recovery_answers(later):
    boss, worker = lead_and_worker()
    ask = boss.ask()
    worker.take_prompt()
    worker.end_turn("You have hit your limit.", stop=LIMIT)
    later(3600)
    assert outcome(boss.again(ask)) == ("open", "limit")

    send = sends.enqueue(worker.agent, recovery_prompts.AFTER_A_LIMIT, "fleet")
    Episode.objects.filter(kind="limit").update(send=send)
    worker.take_prompt()
    assert outcome(boss.again(ask)) == ("open", None)
    worker.end_turn("Three.")

    assert outcome(boss.again(ask)) == ("answered", "Three.")


def test_a_dialog_is_given_as_the_reason_and_the_answer_still_comes(later):
    boss, worker = lead_and_worker()
    ask = boss.ask()
    worker.take_prompt()

    worker.show("dialog")
    later(10)
    assert outcome(boss.again(ask)) == ("open", "dialog")

    worker.show("busy")  # no round of chores has resolved the episode yet
    assert outcome(boss.again(ask)) == ("open", None)
    worker.end_turn("Three.")
    assert outcome(boss.again(ask)) == ("answered", "Three.")


def test_a_send_that_never_arrives_fails_its_ask(operator, later):
    boss, _ = lead_and_worker()
    ask = boss.ask()

    Send.objects.get().move(Send.State.CANCELLED)
    later(1)

    assert outcome(boss.again(ask)) == ("failed", "not-delivered")


def test_a_handoff_in_the_middle_of_the_work_defers_the_answer_to_the_resumed_turn():
    boss, worker = lead_and_worker()
    ask = boss.ask()
    worker.take_prompt()
    worker.call("/handoffs", {"action": "compact"})
    worker.end_turn("I have written my snapshot.")
    assert outcome(boss.again(ask)) == ("open", None)

    handoff = Handoff.objects.get()
    resume = prompts.resuming(handoff, "briefing.md", None)
    handoff.change(send=sends.enqueue(handoff.agent, resume, "fleet", urgent=True))
    worker.take_prompt()
    handoff.change(state=State.DONE, stage=State.RESUMING)
    worker.end_turn("Three.")

    assert outcome(boss.again(ask)) == ("answered", "Three.")


def test_a_handoff_that_waits_for_the_end_of_the_turn_defers_nothing():
    boss, worker = lead_and_worker()
    ask = boss.ask()
    worker.take_prompt()
    boss.call("/handoffs", {"agent": "worker", "action": "compact"})

    worker.end_turn("Three.")

    assert outcome(boss.again(ask)) == ("answered", "Three.")


def test_an_ask_whose_work_was_transferred_names_the_taker(later):
    boss, worker = lead_and_worker()
    taker = Member("relief", coordinator="boss")
    ask = boss.ask()
    worker.take_prompt()
    worker.end_turn(stop=LIMIT)

    now = clock.now()
    done = {"state": "done", "stage": "handed", "handed_at": now, "deadline": now}
    Transfer.objects.create(giver=worker.agent, taker=taker.agent, **done)
    later(1)

    assert outcome(boss.again(ask)) == ("failed", "transferred")
    assert "relief" in boss.again(ask)["detail"]


def test_an_agent_is_working_from_the_send_until_the_end_of_its_turn(later):
    boss, worker = lead_and_worker()

    def standing():
        [found] = boss.read("/progress", agent="worker")["items"]
        return found["standing"], found["reason"]

    assert standing() == ("idle", None)
    boss.ask()
    assert standing() == ("working", None)
    worker.take_prompt()
    worker.show("ready")  # as a runtime may look, just after a prompt
    assert standing() == ("working", None)
    worker.show("dialog")
    later(10)
    assert standing() == ("attention", "dialog")
    worker.show("busy")
    assert standing() == ("working", None)
    worker.end_turn()
    later(1)
    assert standing() == ("idle", None)


def test_a_refused_ask_leaves_nothing_and_an_old_one_is_forgotten():
    boss, worker = lead_and_worker()
    for text, status in (("/clear", 403), (" ", 422)):
        boss.call("/asks", {"agent": "worker", "text": text}, status)
    assert not Ask.objects.exists()

    boss.ask()
    still_open = boss.ask()
    worker.take_prompt()
    worker.end_turn()
    asks.forget_before(clock.now())

    assert [ask["id"] for ask in boss.read("/asks")["items"]] == [still_open["id"]]
