"""A form's one-time key."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from django.core.cache import cache

from fleet import access, clock
from fleet.models import IdempotentReply, Token
from fleet.web import once
from fleet.web.submissions import REPEAT, SECRET_GONE
from handoffs.models import Note
from tests.support.crawling import signed_in
from tests.support.forms import form_in

pytestmark = pytest.mark.both_stacks
NEW_TOKEN = {"form_key": "k", "action": "token", "holder": "operator operator"}


@pytest.fixture
def session_page(agent):
    return agent.holder.session.get_absolute_url()


def secret_in(page):
    return re.search(r'id="secret">([^<]+)', page)[1]


def test_a_post_without_a_key_acts_each_time(operator, session_page):
    for _ in range(2):
        operator.post(session_page, {"text": "Again."})
    assert Note.objects.count() == 2
    assert not IdempotentReply.objects.exists()


def test_a_key_is_spent_only_for_the_person_who_used_it(operator, coordinator, session_page):
    for person in (operator, coordinator):
        person.post(session_page, {"form_key": "k", "text": "Mine."})
    assert Note.objects.count() == 2


def test_new_text_in_a_used_form_is_kept_and_can_be_submitted(operator, session_page):
    operator.post(session_page, {"form_key": "k", "text": "First."})
    refusal = operator.post(session_page, {"form_key": "k", "text": "Second."})
    assert "already used for something else" in refusal.text
    assert Note.objects.count() == 1
    operator.post(session_page, form_in(refusal.text, "AddNote").filled("Add note", {}))
    assert [note.text for note in Note.objects.all()] == ["First.", "Second."]


def test_a_submission_that_was_cut_short_is_not_repeated_unasked(operator, session_page):
    began = clock.ago(once.ABANDONED_SECONDS + 1)
    IdempotentReply.objects.create(user=operator.holder, key=access.digest("k"), created_at=began)
    response = operator.post(session_page, {"form_key": "k", "text": "Perhaps."})
    assert "cannot tell whether it acted" in response.text
    assert not Note.objects.exists()


def test_a_repeat_shows_the_same_token_for_a_minute_and_no_row_holds_it(operator):
    before = Token.objects.count()
    secret = secret_in(operator.post("/access/", NEW_TOKEN).text)
    assert secret_in(operator.post("/access/", NEW_TOKEN).text) == secret
    assert secret not in str(list(IdempotentReply.objects.values()))
    cache.clear()
    assert SECRET_GONE in operator.post("/access/", NEW_TOKEN, follow=True).text
    assert Token.objects.count() == before + 1


@pytest.mark.parametrize(
    ("referer", "back"), [("/agents/agent-1/",) * 2, ("https://elsewhere.example/", "/")]
)
def test_a_form_refused_without_javascript_returns_to_its_page_once_mended(
    operator, agent, referer, back
):
    path = "/agents/agent-1/memory/"
    refusal = operator.post(path, {"text": " "}, headers={"Referer": referer})
    mended = form_in(refusal.text, "AddTodo").filled("Add", {"text": "Round."})
    assert operator.post(path, mended, headers={"Referer": path}).url == back


def test_eight_submissions_at_once_make_one_token_and_all_show_it(service):
    service.fleet("user", "add", "racer", "--role", "coordinator")
    browser = signed_in(service.fleet("login"))
    address = f"{service.url}/access/"
    form = form_in(browser.open(address).read().decode(), "AddToken")
    body = urlencode(form.filled("Make a token", {"holder": "coordinator racer"})).encode()
    together = threading.Barrier(8)

    def submit(_):
        together.wait()
        return browser.open(address, body).read().decode()

    with ThreadPoolExecutor(8) as pool:
        pages = list(pool.map(submit, range(8)))
    assert len({secret_in(page) for page in pages}) == 1
    assert sum(REPEAT in page for page in pages) == 7
    holders = [token["name"] for token in service.api.get("/tokens", limit=1000)["items"]]
    assert holders.count("racer") == 1
