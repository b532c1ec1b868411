"""Writing a snapshot in a form, alone and together."""

import re

import pytest

from fleet.models import PurgedSecret
from handoffs.models import Draft, Snapshot
from tests.support.documents import snapshot
from tests.support.forms import HTMX, form_in

pytestmark = pytest.mark.both_stacks


class Tab:
    """A draft's page. As in a browser, a save replaces the versions and not the fields."""

    def __init__(self, person, draft):
        self.person = person
        self.form = form_in(person.page(draft.get_absolute_url()), "WriteDraft")
        self.values = dict(self.form.values)

    def type(self, **sections):
        self.values |= {name.removeprefix("s"): text for name, text in sections.items()}
        answer = self.person.post(self.form.url, self.values, headers=HTMX)
        self.values |= dict(re.findall(r'name="(seen\d+)" value="(\w*)"', answer.text))
        return answer

    def archive(self):
        return self.person.post(self.form.url, self.values | {"intent": "archive"}, headers=HTMX)


@pytest.fixture
def draft(agent, coordinator):
    coordinator.post("/drafts/", {"snapshot": agent.call("/snapshots", snapshot())["id"]})
    return Draft.objects.get()


def stored(*numbers):
    return [Draft.objects.get().fields[str(number)] for number in numbers]


def remarks_at(number, html):
    return html.partition(f'id="remarks{number}"')[2].partition('id="remarks')[0]


def test_two_people_who_write_different_sections_keep_both(draft, operator, coordinator):
    ann, bob = Tab(operator, draft), Tab(coordinator, draft)
    ann.type(s2="By Ann.")
    answer = bob.type(s3="By Bob.")
    ann.type(s2="By Ann, again.")
    assert stored(2, 3) == ["By Ann, again.", "By Bob."]
    assert "By Ann." in remarks_at(2, answer.text)
    assert "not saved" not in answer.text


def test_nobody_replaces_or_archives_text_that_they_have_not_seen(draft, operator, coordinator):
    ann, bob = Tab(operator, draft), Tab(coordinator, draft)
    ann.type(s2="By Ann.")
    bob.type(s2="By Bob.")
    answer = bob.type(s2="By Bob, who types on.")
    assert "Your change is not saved" in remarks_at(2, answer.text)
    assert "Draft saved" not in answer.text
    assert "HX-Redirect" not in bob.archive().headers
    assert stored(2) == ["By Ann."]

    bob.type(over2=re.search(r'name="over2"\s+value="(\w+)"', answer.text)[1])
    assert stored(2) == ["By Bob, who types on."]


def test_a_purged_secret_is_cut_from_what_is_typed(draft, coordinator):
    PurgedSecret.remember("tulip-4711")
    tab = Tab(coordinator, draft)
    tab.type(s2="Sign in with tulip-4711.")
    tab.type(s3="Ann.")
    assert stored(2, 3) == ["Sign in with [purged].", "Ann."]


def test_a_save_to_a_discarded_draft_says_that_it_is_gone(draft, operator, coordinator):
    tab = Tab(coordinator, draft)
    operator.post(draft.get_absolute_url(), {"intent": "discard"})
    answer = tab.type(s2="Too late.")
    assert answer.status_code == 404
    assert "archived or discarded" in answer.text


def test_a_message_stands_at_its_field_and_has_no_line_number(draft, coordinator):
    tab = Tab(coordinator, draft)
    tab.type(s1="N/A", s3="", s4=f"Key: ghp_{'a1' * 18}")
    html = tab.archive().text
    assert "notice bad" in remarks_at(1, html)
    assert "Fill this in, or tick N/A." in remarks_at(3, html)
    assert "secret" in remarks_at(4, html)
    assert not re.search(r"Line \d", html)


def test_a_typed_heading_and_a_sentence_about_n_a_are_archived_as_typed(draft, coordinator):
    typed = "## 9. Resume plan\nThis is only a quotation."
    tab = Tab(coordinator, draft)
    tab.type(s1="N/A values break the import.", s4=typed, s5="N/A values: keep or drop them?")
    tab.archive()

    archived = Snapshot.objects.latest("pk")
    assert archived.big_picture == "N/A values break the import."
    assert archived.questions.get().text == "N/A values: keep or drop them?"
    coordinator.post("/drafts/", {"snapshot": archived.pk})
    assert stored(4, 9) == [typed, "1. Run the tests."]
