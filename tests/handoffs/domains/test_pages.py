"""A domain's page shows the work there, and the roster suggests where a domain is missing."""

import re
import shutil

import pytest

from adepts import worktrees
from adepts.models import Workpad
from adepts.workpad import writing
from fleet import dispatch
from fleet.service.jobs import KINDS
from handoffs import tasks
from handoffs.models import Task
from tests.support.conversations import Conversation
from tests.support.documents import commit
from tests.support.forms import form_in, forms_in


@pytest.fixture
def pad(hand, monkeypatch):
    monkeypatch.setattr(
        dispatch, "result_of", lambda job, wait: KINDS[job.kind].function(**job.arguments)
    )
    return Workpad.objects.get().get_absolute_url()


def press(person, url, name, button, **typed):
    form = form_in(person.page(url), name)
    return person.post(form.url, form.filled(button, typed), follow=True).text


def test_a_domains_page_shows_who_is_there_and_who_was(coordinator, hand, pad):
    hand.edits("src/billing/pay.py")
    page = coordinator.page(f"{pad}domains/billing/")
    assert "Here now" in page
    assert "Add refunds to the shop" in page
    assert "has not refreshed the notes" in page
    assert "No agent has touched" in coordinator.page(f"{pad}domains/tax/")

    tasks.finish(hand.agent, "")
    assert "Here now" not in coordinator.page(f"{pad}domains/billing/")


def test_bring_up_to_date_queues_one_task_with_the_brief_and_the_drift(operator, main, pad):
    commit(main, "src/billing/refund.py", message="Add refunds")
    assert "1 commit, 1 file" in operator.page(pad)
    in_another_tab = form_in(operator.page(f"{pad}domains/billing/"), "BringUpToDate")
    press(operator, f"{pad}domains/billing/", "BringUpToDate", "Bring up to date")
    operator.post(in_another_tab.url, in_another_tab.filled("Bring up to date", {}))

    task = Task.objects.get(state="queued")
    assert "take over as the adept for billing, in docs/workpad/adepts/billing." in task.request
    assert "verify again: src/billing/refund.py" in task.request


def test_words_of_a_transcript_go_into_the_journal_on_that_agents_branch(coordinator, hand, pad):
    hand.edits("src/billing/pay.py")
    talk = Conversation(hand.agent)
    chosen = talk.add("answer", "Refunds round down.\n# Always")
    talk.add("answer", "Bye.")
    assert f'form="to-journal" name="entry" value="{chosen.pk}"' in coordinator.page(talk.url)

    press(coordinator, talk.url, "JournalFromSession", "Add the latest words", entry=chosen.pk)

    [entry] = hand.tree.glob("docs/workpad/adepts/billing/journal/*")
    assert entry.read_text().endswith(
        "the words of refunds:\n\n> Refunds round down.\n> # Always\n"
    )


def test_words_go_into_no_other_checkout_once_the_worktree_is_gone(
    coordinator, hand, main, pad, monkeypatch
):
    hand.edits("src/billing/pay.py")
    talk = Conversation(hand.agent)
    talk.add("answer", "Refunds round down.")
    monkeypatch.chdir(main)
    shutil.rmtree(hand.tree)

    page = press(coordinator, talk.url, "JournalFromSession", "Add the latest words")

    assert f"{hand.tree}/docs/workpad no longer exists" in page
    assert not list(main.glob("docs/workpad/adepts/billing/journal/*"))


def test_a_domain_with_a_long_name_is_brought_up_to_date_once(operator, main, pad):
    slug, workpad = "billing-" * 7 + "core", Workpad.objects.get()
    writing.found(workpad.pad, slug, "", "All of it.", ["src/"], [])
    for _ in range(2):
        operator.post(f"{pad}update/", {"slug": slug})
    assert Task.objects.filter(state="queued").count() == 1


def test_a_domain_is_suggested_where_work_has_none_and_founded_from_there(coordinator, hand, pad):
    talk = Conversation(hand.agent)
    uncovered = ["src/search/a.py", "src/search/b.py", "src/search/gen/c.py", "tests/search/d.py"]
    passed_over = ["src/billing/a.py", "docs/workpad/adepts/tax/a.md", "README.md", "/tmp/x/y/a.py"]
    for name in [*uncovered, *passed_over * 3, "src/rare/a.py"]:
        talk.add("tool", "Edit", edits=[{"path": str(hand.tree / name)}])

    [found] = coordinator.get("/api/v1/domain-suggestions?repository=shop").json()["items"]
    assert (found["slug"], found["covers"]) == ("search", ["src/search/", "tests/search/"])

    assert "<code>tests/search/</code>" in press(coordinator, pad, "FoundSuggested", "Found")
    assert "FoundSuggested" not in [form.name for form in forms_in(coordinator.page(pad))]


def test_a_domain_that_only_a_branch_has_is_listed_under_it_and_opens(
    coordinator, hand, pad, fleet
):
    fleet("adepts", "found", "search", "--summary", "Finds things.", "--covers", "src/search/")
    worktrees.read_for(hand.agent)
    assert f"{pad}domains/search/" in coordinator.page(pad).partition("<h2>Branches")[2]
    assert "Finds things." in coordinator.page(f"{pad}domains/search/")


def test_who_knows_takes_an_absolute_path_in_any_worktree(coordinator, hand, pad):
    page = coordinator.page(f"{pad}health/", paths=f"{hand.tree}/src/billing/tax.py")
    assert f"{pad}domains/tax/" in page.partition("Nobody covers")[0]


def test_a_review_shows_whether_the_notes_followed_and_adds_a_comment_to_them(operator, hand, pad):
    for name in ("pay", "tax"):
        hand.edits(f"src/billing/{name}.py")
    task = tasks.finish(hand.agent, "Done.")
    task.visits.filter(slug="tax").update(refreshed_at=hand.now())
    task.file_diffs.create(view="all", name="src/billing/pay.py", added=1, removed=1)
    shown = operator.page(f"/tasks/{task.pk}/adepts/")
    assert re.findall(r">(\w+)</a>\s*<span.*\s*notes ([\w ]+)", shown) == [
        ("billing", "not refreshed"),
        ("tax", "refreshed"),
    ]

    line = {"name": "src/billing/pay.py", "line": 1, "is_removed": False, "quote": "cents = 100"}
    comment = task.comments.create(author="ana", text="Not for yen.", **line)
    chosen = {"comment": comment.pk, "domain": "billing"}
    press(operator, task.get_absolute_url(), "JournalFromTask", "Add its summary", **chosen)
    [entry] = hand.tree.glob("docs/workpad/adepts/billing/journal/*")
    assert entry.read_text().endswith("> src/billing/pay.py:1: cents = 100\n>\n> Not for yen.\n")
