"""The list for review, and what a task's page shows and refuses."""

import html
import re

import pytest

from fleet import clock
from handoffs import queue, tasks
from handoffs.models import Stint
from handoffs.review import diffs
from tests.support.crew import OPERATOR
from tests.support.forms import form_in
from tests.support.reviews import begin, finish, in_a_repository


@pytest.fixture
def shop(ann):
    return in_a_repository(ann)


def test_a_task_that_needs_a_look_comes_first(operator, ann):
    finish(ann, begin(ann, "Round the prices."))
    finish(ann, begin(ann, "Round the refunds.", check="pytest"))
    page = operator.page("/review/")
    assert page.index("refunds") < page.index("The check did not run.") < page.index("the prices")


def test_code_stays_text_and_a_hunk_leads_to_the_call_that_wrote_it(operator, ann, shop):
    task = begin(ann)
    code = "<script>alert(1)</script>\x1b[2J\u202e\n"
    call = ann.says("tool", "Write", edits=[{"path": "<b>.html", "new": code}], call_id="1")
    (shop / "<b>.html").write_text(code)
    (shop / "by_hand.py").write_text("nobody = 'knows'\n")
    finish(ann, task)
    page = operator.page(task.get_absolute_url())
    assert not re.search("<b>.html|>alert.1.</script>|\x1b|\u202e", page)
    known, unknown = map(html.unescape, re.findall(r'href="([^"]+)">Its turn', page))
    assert operator.get(known).url == f"/entries/{call.pk}/"
    assert "No transcript that we keep shows who" in operator.get(unknown, follow=True).text


def test_work_that_the_page_did_not_show_is_not_accepted(crew, operator, ann):
    task = begin(ann)
    finish(ann, task)
    form = form_in(operator.page(task.get_absolute_url()), "AcceptTask")
    queue.send_back(OPERATOR, task, "Again.")
    crew.run()
    tasks.finish(ann.agent, "")
    assert "has moved since" in operator.post(form.url, form.filled("Accept", {})).text


def test_only_a_closed_task_loses_its_diff_with_age(ann, shop):
    for name in ("accepted", "finished"):
        task = begin(ann)
        (shop / name).write_text(f"{name}\n")
        finish(ann, task)
    accepted = Stint.objects.first().task
    queue.accept(OPERATOR, accepted)
    diffs.expire(clock.after(1))
    assert (diffs.of(accepted).files, diffs.of(accepted).notes) == ([], [diffs.EXPIRED])
    assert "+finished" in diffs.of(task).text
