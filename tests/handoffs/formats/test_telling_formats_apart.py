import pytest

from handoffs.formats import checks
from handoffs.formats.document import parse
from tests.support.documents import snapshot


def headed(*titles):
    return "".join(f"{title}\n\nSome words.\n\n" for title in titles).encode()


NOTES = headed("## 1. Big picture", "## 2. Database notes", "## 3. Deploy")


@pytest.mark.parametrize(
    "content",
    [
        NOTES,
        headed("## 1. Big picture", "## 2. Database notes"),
        headed("# Plan", "## 1. Big picture", "## Database notes", "## Deploy"),
        headed("**1. Big picture**", "**2. Database notes**", "**3. Deploy**"),
        headed("## 1. Header parsing", "## 2. Body parsing", "## 3. Deploy"),
    ],
)
def test_a_document_that_only_begins_like_a_form_is_free_form(content):
    found = checks.report(parse(content))
    assert (found["format"], found["valid"]) == ("freeform", True)


def test_when_a_form_was_asked_for_the_missing_sections_are_named():
    found = checks.report(parse(NOTES, expecting_form=True))
    assert (found["format"], found["missing"]) == ("standard", [4, 5, 6, 7, 8, 9, 10, 11])


@pytest.mark.parametrize("form", ["standard", "extended"])
def test_a_snapshot_stays_invalid_wherever_it_is_cut_off(form):
    text = snapshot(form=form)
    first_title_end = text.index("\n", text.index("## "))
    for length in range(first_title_end, text.rindex("## ")):
        found = checks.report(parse(text[:length].encode()))
        assert (found["format"], found["valid"]) == (form, False), text[:length]


def test_a_snapshot_that_a_handoff_accepted_reads_the_same_from_the_archive():
    titles = [f"## {number}. Abschnitt\n\n1. Schritt" for number in range(2, 12)]
    content = headed("## 1. Big picture", *titles)
    assert checks.report(parse(content, expecting_form=True))["valid"]
    assert parse(content).format == "standard"
