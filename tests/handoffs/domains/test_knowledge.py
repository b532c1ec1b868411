"""An agent is told of a domain when it first touches it, and is asked to keep its notes."""

from unittest import mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from adepts.models import Workpad
from fleet.repo import git, staging
from fleet.terminal import runtimes
from fleet.worker import inbox
from handoffs import queue, tasks
from handoffs.briefing.composing import Briefing
from handoffs.briefing.files import prepare_briefing
from handoffs.cycle import beginning, snapshot_request
from handoffs.models import DomainVisit, Task
from tests.support.crew import OPERATOR
from tests.support.documents import commit
from tests.support.world import run_worker

PAY = "src/billing/pay.py"
ASKED = "adepts refresh billing --journal"


def refresh(hand, fleet):
    fleet("adepts", "refresh", "billing", "--journal", "Refunds.", "--state", "Half done.")
    for path in hand.tree.glob("docs/workpad/adepts/billing/**/*.md"):
        hand.write(path, path.read_text())  # by the machine's clock


def test_it_is_told_of_the_strictest_domain_once_in_each_context(hand):
    assert hand.edits("src/search/index.py") == ""
    assert hand.uses("Read", file_path=PAY, more={"agent_id": "helper"}) == ""
    told = hand.edits(PAY)
    assert "**billing**" in told
    assert f"handoff.md, key-files.md in {hand.tree}/docs/workpad/adepts/billing/" in told
    assert "other agents' words" in told
    assert "Only this file has changed" in told
    assert hand.edits(PAY) == ""

    commit(hand.tree, "src/billing/tax.py", "Since its context began")
    told = hand.uses("Bash", command="cd src && sed -n 1,9p billing/tax.py")
    assert "**tax**" in told
    assert "1 commit, 1 file" in told

    hand.take("/clear")
    hand.report()
    assert "**billing**" in hand.uses("Read", file_path=PAY)


def test_a_later_call_is_let_go_before_it_is_stored_with_no_query_and_no_git(hand):
    for _ in range(3):
        hand.edits(PAY)
    is_surely_empty, decided = inbox.replies.is_surely_empty, []

    def decide(*arguments):
        with CaptureQueriesContext(connection) as queries:
            decided.append((is_surely_empty(*arguments), len(queries)))

    with (
        mock.patch.object(inbox.replies, "is_surely_empty", decide),
        mock.patch.object(git, "output_of") as run,
        CaptureQueriesContext(connection) as queries,
    ):
        hand.edits(PAY)
    assert decided == [(True, 0)]
    assert not run.called
    assert not [each for each in queries if "domainvisit" in each["sql"] or "adepts" in each["sql"]]


@pytest.mark.parametrize(
    ("runtime", "tool", "arguments", "read", "edited"),
    [
        ("codex", "apply_patch", {"command": "*** Update File: a.py\n*** Add File: b/c"}, [], ["a.py", "b/c"]),
        ("codex", "Bash", {"command": "apply_patch <<'E'\n*** Update File: a.py\nE"}, [], ["a.py"]),
        ("codex", "exec_command", {"cmd": "nl a.py | head", "workdir": "/w/b"}, ["b/a.py"], []),
        ("claude", "Bash", {"command": "cat a.py > b.py; ls c/; git mv d/e f/g"}, ["a.py"], ["b.py", "d/e", "f/g"]),
        ("claude", "Bash", {"command": "cat $(ls a.py)"}, [], []),
        ("gemini", "read_file", {"file_path": "a.py"}, ["a.py"], []),
        ("opencode", "edit", {"filePath": "/w/a.py"}, [], ["a.py"]),
        ("copilot", "view", {"path": "/w/a.py"}, ["a.py"], []),
    ],
)  # fmt: skip
def test_each_runtimes_calls_name_their_files(runtime, tool, arguments, read, edited):
    hook = "AfterTool" if runtime == "gemini" else "PostToolUse"
    payload = {"tool_name": tool, "tool_input": arguments, "cwd": "/w"}
    report = runtimes.get(runtime).report(hook, payload)
    assert [report["read"], report["edited"]] == [
        [f"/w/{name}" for name in names] for names in (read, edited)
    ]


def test_a_domain_that_is_founded_meanwhile_is_known_at_once(hand, fleet):
    fleet("adepts", "found", "search", "--summary", "Finds.", "--covers", "src/search/")
    hand.uses("Bash", command="fleet adepts found search --summary Finds.")
    assert "**search**" in hand.edits("src/search/index.py")


@pytest.mark.parametrize("name", ["CLAUDE.md", "claude.md"])
def test_an_index_that_a_person_edits_counts_from_the_next_prompt(hand, name):
    folder = hand.tree / "docs/workpad/adepts/billing"
    index = (folder / "CLAUDE.md").rename(folder / name)
    hand.take("Go on.")
    hand.report()
    index.write_text(index.read_text().replace("src/billing/", "src/search/"))
    hand.take("Now the search.")
    hand.report()
    assert "**billing**" in hand.edits("src/search/index.py")


def test_a_briefing_names_the_tasks_domains_first_with_their_drift(hand):
    hand.edits("src/billing/tax.py")
    hand.take("/compact")
    hand.report()
    light = Briefing(hand.agent).text()
    assert "**tax**" in light
    assert "1 file (1 uncommitted) · this task has changed its code" in light
    assert "**billing**" not in light

    hand.take("Go on.")
    hand.take("/clear")
    hand.report()
    whole = prepare_briefing(hand.agent).text()
    assert whole.index("**tax**") < whole.index("Adept roster") < whole.index("**billing**")


@pytest.mark.parametrize("way", ["command", "staged file"])
def test_it_is_asked_once_in_the_turn_that_finishes_its_task(hand, fleet, way):
    hand.edits(PAY)
    if way == "command":
        tasks.finish(hand.agent, "Done.")
        asked = hand.uses("Bash", command="fleet task done Done.")
    else:
        path = staging.staged_path(str(hand.tree), hand.name, "task")
        staging.write(path, "done: Done.")
        asked = hand.uses("Write", file_path=str(path))
    assert ASKED in asked

    assert hand.uses("Bash", command="fleet adepts refresh billing") == ""  # it failed
    assert DomainVisit.objects.get().owes_notes
    refresh(hand, fleet)
    hand.uses("Bash", command="fleet adepts refresh billing --journal A --state B")
    assert DomainVisit.objects.get().refreshed_at
    assert Task.objects.get().state == "finished"


def test_a_task_that_is_taken_up_again_is_asked_again_at_its_new_end(hand, fleet):
    for _ in range(2):
        hand.edits(PAY)
        task = tasks.finish(hand.agent, "Done.")
        assert ASKED in hand.uses("Bash", command="fleet task done Done.")
        refresh(hand, fleet)
        hand.uses("Bash", command="fleet adepts refresh billing --journal A --state B")
        assert DomainVisit.objects.get().refreshed_at
        tasks.move(task, Task.State.WORKING)


def test_the_queue_asks_if_no_hook_could_and_then_goes_on_unanswered(hand):
    hand.edits(PAY)
    tasks.finish(hand.agent, "Done.")
    queue.add(OPERATOR, "Round the prices.", hand.agent)
    run_worker(hand)

    asked, next_task = hand.submitted[1:3]
    assert ASKED in asked
    assert "Round the prices." in next_task
    assert Task.objects.first().state == "finished"


def test_a_handoff_asks_for_the_notes_and_writing_them_is_no_work(hand, fleet):
    hand.uses("Read", file_path="src/billing/tax.py")
    hand.edits(PAY)
    handoff = beginning.begin(hand.agent, "compact")
    assert ASKED in snapshot_request.text(handoff)
    assert ASKED not in snapshot_request.text(handoff, planning=True)

    worked_at, command = hand.agent.worked_at, "fleet adepts refresh billing --journal A --state B"
    hand.hook("tool", command=command)
    refresh(hand, fleet)
    hand.uses("Bash", command=command)
    assert hand.agent.worked_at == worked_at
    assert ASKED not in snapshot_request.text(handoff)


def test_the_worktrees_of_a_repository_share_one_workpad(hire, main):
    first = hire("refunds")
    stored_by_an_earlier_version = {"path": first.tree / "docs/workpad", "checkout": first.tree}
    Workpad.objects.create(host=first.agent.host, repository="shop", **stored_by_an_earlier_version)
    hire("rates")
    workpad = Workpad.objects.get()
    assert workpad.path == str(main / "docs/workpad")
    assert {use.branch for use in workpad.uses.all()} == {"refunds", "rates"}
