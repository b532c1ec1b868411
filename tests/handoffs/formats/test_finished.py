import pytest

from handoffs.formats import checks
from handoffs.formats.document import parse
from tests.support.documents import snapshot


def says_finished(text):
    return parse(text.encode()).says_finished


def is_valid(text):
    return checks.report(parse(text.encode()))["valid"]


@pytest.mark.parametrize(
    "plan",
    [
        "N/A: the work is finished",
        "**N/A** — task complete.",
        "N/A (all done)",
        "N/A because the work is finished.",
        "None. Everything that was asked for is done and pushed.",
        "Not applicable: PR #12 is merged, so there is nothing left to do.",
        "N/A: the fix landed in `b41c9e7`. Nothing is pending.",
        "N/A: the work is finished and awaits your review.",
        "Nothing left to do.",
        "The work is finished. No further steps.",
        "1. N/A: the work is finished.",
        "- Nothing to resume; the task is complete.",
    ],
)
def test_a_plan_that_says_the_work_is_finished_is_accepted(plan):
    for text in (snapshot(s9=plan), snapshot(form="extended", s16=plan)):
        assert is_valid(text)
        assert says_finished(text)


@pytest.mark.parametrize(
    "plan",
    [
        "N/A: waiting for an answer",
        "N/A: nothing to do until Kim answers.",
        "N/A: the work is not finished, but I am blocked.",
        "N/A: the work is finished except for the docs.",
        "N/A: done for today.",
        "N/A: the first part is done.",
        "N/A: the work is finished. Shall I delete the branch?",
        "N/A: nothing to say.",
        "N/A: no task was given.",
        "1. Run the tests, and the work is done.",
        "1. Check that the work is finished.",
        "1. Done: the parser.\n2. Write the docs.",
        "1. Done: the parser. Write the docs.",
        "The work is finished.\n\n1. Delete the branch.",
    ],
)
def test_a_plan_that_waits_or_has_a_step_is_accepted_and_not_finished(plan):
    assert is_valid(snapshot(s9=plan))
    assert not says_finished(snapshot(s9=plan))


@pytest.mark.parametrize("plan", ["N/A", "None.", "Carry on with the parser."])
def test_a_plan_with_neither_a_step_nor_a_reason_is_refused(plan):
    report = checks.report(parse(snapshot(s9=plan).encode()))
    assert report["cause"] == "resume-plan-no-step"
    assert "N/A: the work is finished" in report["causes"][0]["message"]


def test_only_the_plan_can_say_that_the_work_is_finished():
    assert not says_finished(snapshot(big_picture="The work is finished."))
    assert not says_finished("The work is finished.")
