"""Notes and answers reach their agent under their writer's name, and are news only once."""

import pytest

from fleet import agents
from fleet.models import AuditEntry, Send
from handoffs.briefing import composing
from handoffs.briefing.composing import Briefing
from handoffs.cycle import beginning
from handoffs.formats import parts
from handoffs.memory import notes
from handoffs.models import Note, Question
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.forms import form_in

pytestmark = pytest.mark.both_stacks

NEWS = "## Notes and answers"
REMINDERS = "### What people said"


@pytest.fixture
def builder(coordinator):
    """An idle agent that has asked a question."""
    builder = rows.Caller(rows.bound_agent("builder"))
    builder.call("/snapshots", snapshot(s5="- Which site first?"))
    return builder


def answer(person, text="The north one.", status=200, **choice):
    path = f"/questions/{Question.objects.get().pk}/answer"
    return person.call(path, {"text": text, **choice}, status)


def leave_note(person, text="Mind the refunds.", **more):
    return person.call("/notes", {"agent": "builder", "text": text, "for_briefing": True, **more})


def told_with_prompt(builder, prompt="Go on."):
    return builder.event("prompt", prompt=prompt)["context"]


def next_briefing():
    composing.start_session(agents.find("builder"), "cleared")
    return Briefing(agents.find("builder")).text()


def states(person):
    return [note["state"] for note in person.read("/notes", agent="builder")["items"]]


@pytest.mark.parametrize("is_handing_off", [False, True])
def test_a_writer_is_told_of_a_handoff(builder, coordinator, is_handing_off):
    answer(coordinator, now=True)
    agent = agents.find("builder")
    if is_handing_off:
        beginning.begin(agent, "compact")

    assert ("is handing off" in notes.prospects(Note.objects.get())) == is_handing_off


def test_an_answer_is_sent_now_under_its_writers_name_and_once(builder, coordinator):
    given = answer(coordinator, now=True)["answer"]

    send = Send.objects.get()
    assert (given["state"], given["send"]) == ("sending", send.pk)
    assert send.author == AuditEntry.objects.get(what="send").who == "coordinator"
    assert "You asked: Which site first?\n\ncoordinator answers: The north one." in send.text
    assert answer(coordinator, "The south one.", 409, now=True)["code"] == "already-answered"
    assert Send.objects.count() == Note.objects.count() == 1


def test_a_sent_answer_is_no_news_to_a_later_prompt_or_briefing(builder, coordinator):
    answer(coordinator, now=True)
    send = Send.objects.get()
    assert told_with_prompt(builder) == ""
    send.move(Send.State.DELIVERED)
    assert told_with_prompt(builder) == ""
    assert states(coordinator) == ["sent"]

    briefing = next_briefing()  # its snapshot still asks the question
    assert NEWS not in briefing
    assert "The north one." in briefing.partition(REMINDERS)[2]


def test_an_answer_is_carried_past_later_snapshots(builder, coordinator):
    answer(coordinator, now=True)
    Send.objects.get().move(Send.State.DELIVERED)
    builder.call("/snapshots", snapshot())
    assert "The north one." in next_briefing()


def test_an_answer_is_left_to_its_send_until_that_fails(builder, coordinator):
    answer(coordinator, now=True)
    assert "The north one." not in next_briefing()
    Send.objects.get().move(Send.State.EXPIRED)
    assert states(coordinator) == ["waiting"]
    assert "The north one." in next_briefing().partition(NEWS)[2]


def test_an_answer_to_a_busy_agent_says_that_it_waits(builder, coordinator):
    builder.holder.binding.change(state="busy")
    detail = answer(coordinator, now=True)["answer"]["detail"]
    assert detail.startswith("builder is not ready (busy), so send")


@pytest.mark.parametrize("state", ["asleep", "gone", "exited"])
def test_an_answer_that_cannot_be_typed_says_so_and_is_kept(builder, coordinator, state):
    if state == "asleep":
        builder.holder.change(asleep=True, binding=None)
    else:
        builder.holder.binding.change(state=state)
    given = answer(coordinator, now=True)["answer"]
    assert (given["state"], given["send"]) == ("waiting", None)
    assert given["detail"] == f"builder is {state}, so it waits for its next prompt or briefing."
    assert "coordinator answers: The north one." in next_briefing()


@pytest.mark.parametrize("text", ["/clear", "!make clean", "Ask @ops"])
def test_an_answer_is_never_a_command_to_the_runtime(builder, coordinator, text):
    answer(coordinator, text, now=True)
    send = Send.objects.get()
    assert send.suits_a_successor
    assert f"answers: {text}\n" in send.text


def test_an_answer_that_a_terminal_would_act_on_leaves_the_question_open(builder, coordinator):
    assert answer(coordinator, "\x1b[2J", 422, now=True)["code"] == "control-character"
    assert Question.objects.get().is_open
    assert not Note.objects.exists()


@pytest.mark.parametrize(("button", "sent"), [("Send now", 1), ("Keep for its next briefing", 0)])
def test_the_form_offers_both_ways(builder, coordinator, button, sent):
    form = form_in(coordinator.page("/questions/"), "AnswerQuestion")
    for _ in range(2):
        coordinator.post(form.url, form.filled(button, {"text": "The north one."}))
    assert (Note.objects.count(), Send.objects.count()) == (1, sent)
    assert told_with_prompt(builder) == ""


def test_a_marked_note_goes_with_one_prompt(builder, coordinator):
    leave_note(coordinator)
    leave_note(coordinator, "For our eyes.", for_briefing=False)
    page = builder.holder.session.get_absolute_url()
    assert "waiting for the agent" in coordinator.page(page)

    assert (
        told_with_prompt(builder) == f"{notes.PASSED_ON}\n\ncoordinator writes: Mind the refunds."
    )
    assert told_with_prompt(builder) == ""
    assert states(coordinator) == ["private", "given"]
    assert "given with a prompt" in coordinator.page(page)
    briefing = next_briefing()
    assert NEWS not in briefing
    assert "Mind the refunds." in briefing.partition(REMINDERS)[2]


def test_a_note_that_a_briefing_carried_goes_with_no_prompt(builder, coordinator):
    leave_note(coordinator)
    assert "Mind the refunds." in next_briefing()
    assert told_with_prompt(builder) == ""
    assert states(coordinator) == ["briefed"]


def test_a_note_is_not_doubled_by_a_briefing_in_the_same_hook(builder, coordinator):
    leave_note(coordinator)
    builder.holder.change(briefing_owed=True)
    assert told_with_prompt(builder).count("Mind the refunds.") == 1
    assert told_with_prompt(builder) == ""


def test_a_note_is_not_spent_on_the_turn_that_writes_a_snapshot(builder, coordinator):
    leave_note(coordinator)
    coordinator.call("/handoffs", {"agent": "builder", "action": "clear"})
    assert "refunds" not in told_with_prompt(builder, Send.objects.get().text)
    assert states(coordinator) == ["waiting"]


def test_notes_that_overfill_a_hook_go_whole_with_later_prompts(builder, coordinator):
    texts = [letter * 4000 for letter in "abc台"]
    for text in texts:
        leave_note(coordinator, text)
    first, second, third = (told_with_prompt(builder) for _ in range(3))

    assert max(map(parts.size, [first, second, third])) <= parts.PART_BYTES
    assert texts[0] in first and texts[1] in first and texts[2] in second
    assert third.endswith("`fleet brief` prints all of it.]")
    assert texts[3] in builder.read("/briefing")["text"]


def test_nothing_is_promised_to_a_retired_agent(builder, operator):
    operator.call("/agents/builder/retire")
    body = {"agent": "builder", "text": "Mind the refunds.", "for_briefing": True}
    assert operator.call("/notes", body, 409)["code"] == "agent-retired"
