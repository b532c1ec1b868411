"""How a task begins, waits and ends, and that a successor is told just that."""

import pytest

from fleet.models import Alert
from fleet.repo import staging
from handoffs import tasks
from handoffs.models import Task
from handoffs.snapshots import outbox
from tests.support import rows

pytestmark = pytest.mark.both_stacks(nightly=True)
QUESTION = "The old table is unused. Shall I delete it?"


def standing(talker):
    return [(task.title, task.state) for task in talker.agent.tasks.all()]


def test_a_task_begins_with_the_first_real_request(shop, operator):
    for greeting in ("hello", "continue"):
        shop.ask(greeting)
    assert operator.read("/agents/shop")["task"] is None

    shop.ask("Parse the dates with dateutil.")
    shop.ask("No, use our helper.")
    shop.read()

    task = {"id": Task.objects.get().pk, "title": "Parse the dates with dateutil."}
    assert operator.read("/agents/shop")["task"] == task | {"state": "working"}
    shown = operator.read(f"/tasks/{task['id']}")
    assert (shown["agent"], shown["check"]) == ("shop", None)
    assert [word["text"] for word in shown["words"]] == [task["title"], "No, use our helper."]
    assert operator.read("/status")["items"][0]["task"]["title"] == task["title"]
    assert f'href="/tasks/{task["id"]}/"' in operator.page("/")


def test_a_request_inside_a_wrapper_is_only_the_persons_part(shop):
    shop.ask("<system_instruction>\nYou run in an IDE.\n</system_instruction>\nRound the prices.")
    assert "You run in an IDE." not in shop.lose_context()
    assert standing(shop) == [("Round the prices.", "working")]


def test_a_turn_that_ends_on_a_question_waits_until_a_person_speaks(shop):
    shop.ask("Tidy the schema.", QUESTION)
    shop.hook("turn-end", answer=QUESTION)
    shop.ask("[fleet] Go on.")
    shop.hook("turn-end", answer="I am still waiting.")
    assert standing(shop) == [("Tidy the schema.", "waiting")]
    assert "WAITING" in shop.lose_context()

    shop.ask("no")

    told = shop.lose_context()
    assert "WORKING" in told
    assert "Shall I delete it?`:\n```\nno\n```" in told


def test_a_question_needs_a_person_at_once_and_alerts_after_a_while(crew, operator):
    ann = crew.add("ann")
    ann.is_asked("Tidy the schema.")
    ann.api.call("/task/ask", {"question": QUESTION})
    crew.time_passes(1)
    [need] = operator.read("/status")["needs"]
    assert (need["kind"], need["questions"]["oldest"][0]["text"]) == ("question", QUESTION)
    assert QUESTION in operator.page("/console/")
    assert not Alert.objects.exists()

    crew.time_passes(301)
    assert Alert.objects.get().message == "ann asked a question. Its task waits for an answer."

    ann.is_asked("No.")
    crew.time_passes(1)
    assert operator.read("/status")["needs"] == []


@pytest.mark.parametrize(
    ("then", "after"),
    [
        ("Thanks, great work!", [("Tidy the cart.", "finished")]),
        ("continue", [("Tidy the cart.", "working")]),
        (
            "Translate the menu.",
            [("Tidy the cart.", "finished"), ("Translate the menu.", "working")],
        ),
    ],
)
def test_what_is_said_after_a_task_is_finished(shop, then, after):
    shop.ask("Tidy the cart.")
    rows.Caller(shop.agent).call("/task/done", {"summary": "It is tidy."})
    assert "FINISHED" in shop.lose_context()
    shop.ask(then)
    shop.read()
    assert standing(shop) == after


def test_words_that_are_read_late_reopen_nothing(shop):
    shop.ask("Tidy the cart.")
    shop.file.prompt("And the till.")
    tasks.finish(shop.agent, "Both are tidy.")
    shop.read()
    assert standing(shop) == [("Tidy the cart.", "finished")]
    assert Task.objects.get().words.count() == 2


@pytest.mark.parametrize(
    ("written", "state"),
    [
        (b"done: It is tidy.\n", "finished"),
        (b"\xef\xbb\xbf**Done:** It is tidy.\r\n", "finished"),
        (b"ASK : Which cart?", "waiting"),
        (b"It is tidy.", "working"),
    ],
)
def test_an_agent_in_a_sandbox_says_so_in_a_file(shop, written, state):
    shop.ask("Tidy the cart.")
    path = staging.staged_path(str(shop.worktree), "shop", "task")
    path.parent.mkdir(parents=True)
    path.write_bytes(written)

    outbox.collect_from(shop.agent)

    task = Task.objects.get()
    assert (task.state, path.exists()) == (state, state == "working")
    assert (task.summary or task.question) in ("It is tidy.", "Which cart?", "")
    assert ("done: SUMMARY" in shop.hook("prompt", prompt="ok")) == (state == "working")


def test_retiring_an_agent_drops_its_task(shop, operator):
    shop.ask("Tidy the cart.")
    operator.call("/agents/shop/retire")
    assert operator.read("/tasks", state="dropped")["items"][0]["title"] == "Tidy the cart."


def test_the_resume_prompt_agrees_with_where_the_work_stands(crew, repo):
    ann = crew.add("ann", worktree=str(repo))
    ann.is_asked("Tidy the schema.")
    assert "follow the resume plan" in ann.hands_off()

    tasks.ask(ann.agent, QUESTION)
    waiting = ann.hands_off(s9="N/A: the work is finished")
    assert "this prompt is not one" in waiting
    assert "resume plan" not in waiting

    ann.is_asked("No, keep it.")
    finished = ann.hands_off(s9="N/A: the work is finished")
    assert "start no work" in finished
    assert Task.objects.get().state == "finished"
