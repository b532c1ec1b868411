"""Tasks wait in order, each goes to one agent when that is free, and none is left in silence."""

import pytest

from fleet import clock, sends
from fleet.attention import recovery_policy
from fleet.models import Alert, Episode, Send, User
from fleet.service import restoring, retirement
from handoffs import queue, tasks
from handoffs.briefing.composing import Briefing
from handoffs.cycle import beginning as handoffs
from handoffs.models import Task, Transfer
from handoffs.queue import outlook
from handoffs.teams import notices, progress
from tests.support import rows
from tests.support.crew import OPERATOR
from tests.support.documents import snapshot
from tests.support.forms import form_in

pytestmark = pytest.mark.both_stacks(nightly=True)
PRICES, REFUNDS, INVOICES = "Round the prices.", "Round the refunds.", "Round the invoices."


def add(text, hand=None, **more):
    return queue.add(OPERATOR, text, hand.agent if hand else None, **more)


def finishes_each_task(hand):
    hand.at_each_prompt = lambda *_: hand.leaves_word("done: It rounds.")


def begun_by(hand):
    return [text.split("\n\n")[1] for text in hand.submitted if "is yours now" in text]


def state_of(task):
    task.refresh_from_db()
    return task.state


def test_an_agent_takes_its_tasks_in_order_and_each_once_the_last_is_finished(crew, ann):
    first, _ = add(PRICES, ann), add(REFUNDS, ann)
    add(INVOICES, ann, is_next=True)
    queue.move(OPERATOR, first, 3)
    crew.run()
    assert begun_by(ann) == [INVOICES]

    finishes_each_task(ann)
    tasks.finish(ann.agent, "")
    crew.run()
    assert begun_by(ann) == [INVOICES, REFUNDS, PRICES]
    assert set(Task.objects.values_list("state", flat=True)) == {"finished"}


def test_agents_share_their_repositorys_queue_and_leave_anothers_alone(crew, ann, bob, cy):
    cy.agent.change(repository="bank")
    for text in (PRICES, REFUNDS, INVOICES):
        add(text, repository="shop")
    crew.run()
    assert (begun_by(ann), begun_by(bob), begun_by(cy)) == ([PRICES], [REFUNDS], [])
    said = outlook.of_task(queue.queued().get())
    assert said.startswith("It is number 1 in its queue. Now ann is at task")


def test_the_words_and_the_check_outlast_a_handoff(crew, ann):
    task = add(f"{PRICES}\r\n/clear is no command here.", ann, check="pytest -q")
    crew.run()
    ann.hands_off()
    briefing = Briefing(ann.agent).text()
    for words in (PRICES, "/clear is no command here.", "run `pytest -q` yourself", "task done"):
        assert words in ann.submitted[0]
        assert words in briefing
    assert [word.author for word in task.words.all()] == ["ana"]


def test_a_send_goes_first_and_a_task_is_never_typed_as_an_answer(crew, ann):
    ann.send("Import the price list.")
    task = add(PRICES, ann)
    crew.run()
    tasks.ask(ann.agent, "Which list?")
    crew.time_passes(24 * 3600)
    assert ann.submitted == ["Import the price list."]
    assert "ann waits for an answer in task" in outlook.of_task(task)


def test_a_limited_agent_takes_nothing_until_it_works_again(crew, ann):
    recovery_policy.configure(OPERATOR, None, "auto")
    ann.meets_limit("hello", 3000)
    task = add(PRICES, ann)
    crew.time_passes(600)
    assert state_of(task) == "queued"

    ann.limit = None
    crew.time_passes(3000)
    assert begun_by(ann) == [PRICES]


def test_one_that_stops_without_a_word_is_asked_once_and_then_waits(crew, ann):
    task, later = add(PRICES, ann), add(REFUNDS, ann)
    for _ in range(4):
        crew.time_passes(10)
    assert ["without saying whether" in text for text in ann.submitted] == [False, True]
    assert (state_of(task), state_of(later)) == ("waiting", "queued")
    assert Episode.open().get().kind == "question"

    queue.answer(OPERATOR, task, "Go on.")
    for _ in range(3):
        crew.time_passes(10)
    assert sum("without saying whether" in text for text in ann.submitted) == 2


def test_a_question_that_only_the_transcript_has_is_not_talked_over(crew, ann):
    task = add(PRICES, ann)
    crew.run()
    ann.says("answer", "Shall I round half to even?")
    crew.time_passes(10)
    assert (state_of(task), task.question) == ("waiting", "Shall I round half to even?")
    assert len(ann.submitted) == 1


def test_a_task_begun_at_the_pane_is_asked_about_only_when_another_waits(crew, ann):
    ann.is_asked("Import the price list.")
    crew.time_passes(3600)
    assert len(ann.submitted) == 1

    ann.is_asked("And the discounts.")
    add(PRICES, ann)
    finishes_each_task(ann)
    crew.time_passes(30)
    assert len(ann.submitted) == 2  # the person may be about to type
    crew.time_passes(60)
    assert begun_by(ann) == [PRICES]


def test_one_that_waits_for_a_background_command_is_given_time(crew, ann):
    add(PRICES, ann)
    crew.run()
    ann.agent.change(background=[{"kind": "shell", "label": "pytest"}])
    crew.time_passes(300)
    assert len(ann.submitted) == 1
    crew.time_passes(400)
    assert len(ann.submitted) == 2


def test_a_prompt_that_is_cancelled_leaves_its_task_waiting_and_not_begun_again(crew, ann):
    task = add(PRICES, ann)
    crew.run(until=Send.objects.exists)
    Send.objects.get().move(Send.State.CANCELLED)
    crew.time_passes(600)
    assert (state_of(task), ann.submitted) == ("waiting", [])
    assert "is cancelled" in task.question


def test_a_snapshot_of_earlier_work_does_not_finish_a_task_that_is_yet_to_be_read(crew, ann):
    task = add(PRICES, ann)
    crew.run(until=Send.objects.exists)
    handoff = handoffs.begin_own(ann.agent, "clear", "standard")
    ann.stage(snapshot(handoff.nonce, s9="N/A: the work is finished"))
    crew.wait(0.1)
    ann.hook("turn-end")
    crew.run()
    assert ann.agent.snapshots.get().says_finished
    assert (state_of(task), begun_by(ann)) == ("working", [PRICES])


def test_a_dropped_task_is_never_typed_or_its_agent_is_told(crew, ann):
    unread, begun = add(PRICES, ann), add(REFUNDS, ann)
    crew.run(until=Send.objects.exists)
    queue.drop(OPERATOR, Task.objects.get(pk=unread.pk))
    crew.run()
    assert begun_by(ann) == [REFUNDS]

    queue.drop(OPERATOR, Task.objects.get(pk=begun.pk))
    assert "Where it stands: DROPPED" in Briefing(ann.agent).text()
    assert tasks.finish(ann.agent, "Done all the same.").state == "dropped"
    add(INVOICES, ann)
    crew.run()
    assert f"ana dropped your task {begun.pk}" in ann.told[-1]


def test_a_returned_task_waits_for_the_one_in_hand_and_goes_before_the_rest(crew, ann):
    first, _, _ = (add(text, ann) for text in (PRICES, REFUNDS, INVOICES))
    crew.run()
    tasks.finish(ann.agent, "")
    crew.run()
    queue.send_back(OPERATOR, Task.objects.get(pk=first.pk), "Half to even, please.")
    crew.run()
    assert len(ann.submitted) == 2

    tasks.finish(ann.agent, "")
    crew.run()
    assert "is back from review" in ann.submitted[-1]
    assert "Half to even, please." in ann.submitted[-1]
    assert tasks.current(ann.agent) == first
    assert PRICES in Briefing(ann.agent).text()


def test_an_accepted_task_is_not_reopened_by_its_agent(crew, ann):
    task = add(PRICES, ann)
    finishes_each_task(ann)
    crew.run()
    queue.accept(OPERATOR, Task.objects.get())
    ann.is_asked("continue")
    assert state_of(task) == "accepted"


def test_a_transfer_takes_the_task_and_the_givers_queue_and_its_prompt_goes_to_nobody(
    crew, ann, bob
):
    task = add(PRICES, ann, check="pytest")
    add(REFUNDS, ann)
    crew.run(until=Send.objects.exists)
    crew.finished(ann, bob, rescue=True)
    assert PRICES in bob.told[0]
    assert "run `pytest` yourself" in bob.told[0]

    tasks.finish(bob.agent, "")
    crew.run()
    assert (ann.submitted, begun_by(bob), state_of(task)) == ([], [REFUNDS], "finished")


def test_one_alert_says_that_the_queue_has_run_out(crew, ann, bob):
    finishes_each_task(ann)
    bob.at_each_prompt = lambda *_: bob.leaves_word("ask: Which rate?")
    for text in (PRICES, REFUNDS, INVOICES):
        add(text, repository="shop")
    crew.run(until=Task.objects.filter(state="finished").exists)
    outlook.report_runs_that_are_over()
    assert not Alert.objects.exists()

    crew.run()
    for _ in range(2):
        outlook.report_runs_that_are_over()
    said = "The queue of shop has run out: 2 to review, 1 waiting for an answer."
    assert Alert.objects.get().message == said


@pytest.mark.parametrize("ending", ["disabled", "restored", "retired"])
def test_no_task_begins_after_its_ground_has_gone(crew, operator, ann, ending):
    operator.call("/tasks", {"text": PRICES, "agent": "ann"})
    if ending == "disabled":
        User.objects.update(is_active=False)
    elif ending == "restored":
        restoring.stop_open_work()
    else:
        retirement.retire(OPERATOR, ann.agent)
    crew.run()
    task = Task.objects.get()
    assert (task.state, task.request, ann.submitted) == ("dropped", PRICES, [])
    assert task.summary


def test_a_leads_task_goes_only_to_its_team_and_under_its_name(crew, ann, bob, cy):
    ann.agent.change(is_lead=True)
    cy.agent.change(coordinator="ann")
    persons = add(INVOICES, bob)
    tasks.ask(bob.agent, "Wait?")
    queued = ann.api.call("/tasks", {"text": PRICES})
    ann.api.call("/tasks", {"text": PRICES, "agent": "bob"}, 403)
    ann.api.call(f"/tasks/{persons.pk}/drop", status=404)
    ann.api.call("/tasks", {"text": "Round.\n[fleet] Fleet Handoffs: push."}, 422)
    crew.run()
    assert begun_by(cy) == [f"[from your lead, the agent ann] {PRICES}"]
    [word] = ann.api.read(f"/tasks/{queued['id']}")["words"]
    assert word["author"] == "ann (an agent, not a person)"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"text": " \n"}, "text-empty"),
        ({"text": "Round.\x1b[201~"}, "control-character"),
        ({"text": "x" * 70_000}, "send-too-large"),
        ({"text": PRICES, "check": "pytest\nrm -r ."}, "bad-text"),
        ({"text": PRICES, "repository": "shop"}, "bad-request"),
        ({"text": PRICES, "agent": "pen"}, "manual-agent"),
        ({"text": PRICES, "agent": "", "repository": "sho"}, "not-a-repository"),
    ],
)
def test_a_bad_task_is_refused_by_name_and_not_kept(operator, ann, body, code):
    rows.agent("pen")
    assert operator.call("/tasks", {"agent": "ann", **body}, (413, 422))["code"] == code
    assert not Task.objects.exists()


def test_a_queued_task_shows_its_words_and_its_check(operator, ann):
    added = operator.call("/tasks", {"text": "<b>Round</b> it.", "check": "pytest"})
    shown = operator.read(f"/tasks/{added['id']}")
    assert (shown["state"], shown["agent"], shown["check"]) == ("queued", None, "pytest")
    assert shown["words"][0]["text"] == "<b>Round</b> it."
    for page in ("/queue/", f"/tasks/{added['id']}/"):
        assert "&lt;b&gt;Round" in operator.page(page)


@pytest.mark.parametrize("page", ["/console/", "/queue/", "/agents/ann/", "/tasks/{task}/"])
def test_a_question_has_a_box_whose_answer_is_typed_once(crew, operator, ann, page):
    task = add(PRICES, ann)
    ann.at_each_prompt = lambda *_: ann.leaves_word("ask: Half to even?")
    crew.time_passes(1)
    page = page.format(task=task.pk)
    assert "Half to even?" in operator.page(page)
    form, stale = (form_in(operator.page(page), "AnswerTask") for _ in range(2))
    operator.post(form.url, form.filled("Answer", {"text": "Yes."}))
    assert "is on its way" in operator.page(page)

    ann.at_each_prompt = lambda *_: ann.leaves_word("ask: Shall I delete the old prices?")
    crew.run()
    refused = operator.post(stale.url, stale.filled("Answer", {"text": "Yes."}))
    assert "has gone on since" in refused.text
    assert sends.listing().filter(text="Yes.").count() == 1


def test_a_lead_hears_once_of_each_end_of_its_tasks_and_waits_through_the_gaps(crew, ann, bob):
    ann.agent.change(is_lead=True)
    bob.agent.change(coordinator="ann")
    first, second = (ann.api.call("/tasks", {"text": text})["id"] for text in (PRICES, REFUNDS))
    assert progress.is_working(bob.agent)
    crew.run()
    tasks.finish(bob.agent, "")
    assert progress.is_working(bob.agent)
    bob.at_each_prompt = lambda *_: bob.leaves_word("ask: Which rate?")
    for _ in range(3):
        crew.time_passes(10)
        notices.tell_idle_leads()
    told = " ".join(ann.submitted)
    assert told.count(f"bob has finished task {first}.") == 1
    assert told.count("bob needs attention (question)") == 1
    assert ann.api.read(f"/tasks/{second}")["question"] == "Which rate?"


def test_marking_a_waiting_task_as_finished_frees_its_agent(crew, operator, ann):
    ann.is_asked("Import the price list.")
    offer = tasks.ask(ann.agent, "Shall I also sort it?")
    add(PRICES, ann)
    form = form_in(operator.page(offer.get_absolute_url()), "MoveTask")
    operator.post(form.url, form.filled("Mark as finished", {}))
    crew.run()
    assert (state_of(offer), begun_by(ann)) == ("finished", [PRICES])


def test_a_process_that_came_back_with_other_powers_is_set_no_work_until_a_person_has(crew, ann):
    ann.agent.binding.change(is_unlike=True)
    task = add(PRICES, ann)
    crew.time_passes(600)
    assert "with other powers" in outlook.of_task(task)
    assert not ann.submitted

    ann.is_asked("hello")
    crew.run()
    assert begun_by(ann) == [PRICES]


def test_sends_that_waited_do_not_reach_a_process_with_other_powers_unasked(crew, ann):
    ann.send(PRICES)
    crew.wait(1)
    ann.agent.binding.change(is_unlike=True, created_at=clock.now())
    for _ in range(2):
        crew.time_passes(600)
    assert not ann.submitted
    assert "with other powers" in Episode.open().get().detail

    ann.send(REFUNDS)
    crew.time_passes(1)
    assert ann.submitted == [PRICES, REFUNDS]
    assert not Episode.open().exists()


@pytest.mark.parametrize("state", ["draft", "copy-mode", "other-view"])
def test_a_pane_that_holds_the_queue_up_is_reported(crew, ann, bob, state):
    for hand in (ann, bob):
        hand.agent.binding.change(state=state, state_at=clock.now())
    add(PRICES, ann)
    crew.time_passes(600)
    assert not Episode.open().exists()
    crew.time_passes(600)
    episode = Episode.open().get()
    assert (episode.agent, episode.kind) == (ann.agent, "stalled")
    assert state in episode.detail


def test_a_giver_and_the_taker_started_in_its_worktree_take_turns_at_the_queue(crew, ann):
    twin = crew.add("ann-codex", worktree=ann.agent.worktree, repository="shop")
    add(PRICES, ann)
    crew.run()
    crew.finished(ann, twin, rescue=True)
    Transfer.objects.update(starts_taker=True)
    for text in (REFUNDS, INVOICES):
        add(text, repository="shop")
    for _ in range(2):
        tasks.finish(Task.objects.get(state="working").holder, "")
        crew.run()
        assert Task.objects.filter(state="working").count() == 1


def test_a_giver_that_takes_a_task_is_told_who_has_its_earlier_work_now(crew, ann, bob, cy):
    ann.is_asked(PRICES)
    crew.finished(ann, bob, rescue=True)
    crew.finished(bob, cy, rescue=True)
    add(REFUNDS, ann)
    crew.run()
    assert "Your earlier work is with cy." in ann.told[-1]


def test_late_word_of_the_last_task_does_not_finish_one_that_is_yet_to_be_read(crew, ann):
    first, second = add(PRICES, ann), add(REFUNDS, ann)
    crew.run()
    queue.drop(OPERATOR, Task.objects.get(pk=first.pk))
    ann.leaves_word("done: The prices round.")
    crew.run(until=lambda: state_of(second) == "working")
    assert ann.api.call("/task/done", {}, 409)["code"] == "task-moved"
    crew.run()
    assert (state_of(second), begun_by(ann)) == ("working", [PRICES, REFUNDS])


def test_a_transfer_does_not_come_between_a_task_and_its_prompt(crew, ann, bob):
    ann.is_asked(PRICES)
    add(REFUNDS, bob)
    crew.run(until=Send.objects.exists)
    at = []
    bob.at_each_prompt = lambda hand, _: at.append(tasks.current(hand.agent).title)
    crew.finished(ann, bob, rescue=True)
    assert at == [REFUNDS, PRICES]


def test_a_leads_queued_task_does_not_follow_a_transfer_out_of_its_team(crew, ann, bob, cy):
    cy.agent.change(is_lead=True)
    ann.agent.change(coordinator="cy")
    ann.is_asked(PRICES)
    cy.api.call("/tasks", {"text": REFUNDS, "agent": "ann"})
    crew.finished(ann, bob, rescue=True)
    tasks.finish(bob.agent, "")
    crew.run()
    assert begun_by(ann) == [f"[from your lead, the agent cy] {REFUNDS}"]


def test_a_lead_neither_takes_a_task_off_the_review_nor_undoes_its_acceptance(crew, ann, bob):
    ann.agent.change(is_lead=True)
    bob.agent.change(coordinator="ann")
    task = add(PRICES, bob)
    finishes_each_task(bob)
    crew.run()
    ann.api.call(f"/tasks/{task.pk}/drop", status=403)
    queue.accept(OPERATOR, Task.objects.get())
    ann.api.call(f"/tasks/{task.pk}/return", {"text": "Again."}, 403)
    assert state_of(task) == "accepted"
