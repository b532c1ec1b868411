"""The whole site, found by crawling a full demo: every link, every kind of page, every form."""

import re
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from http.cookies import SimpleCookie
from urllib.parse import urljoin
from urllib.request import Request

import pytest
from playwright.sync_api import expect

from fleet.web.submissions import REPEAT
from tests.support import browser
from tests.support.crawling import Visitor, fetch
from tests.support.full_demo import full_demo
from tests.support.receivers import web_receiver
from tests.test_forms import CASES, Case

# These take away what other forms act on, so they go last, in this order.
TAKING_AWAY = (
    *("RemoveGate", "RetireDirective", "DiscardDraft", "WriteDraft", "PurgeSnapshot"),
    *("ReviveAllForm", "RecoveryForm", "RemoveWorkpad", "ChangeToken", "ChangeUser", "SignOut"),
)
# Nobody is signed in any more, or a plain redirect was followed without its message's cookie.
TELL_NO_REPEAT = ("SignOut", "JournalFromSession", "JournalFromTask")
# Where the demo needs other input than a case has
TYPED_IN_THE_DEMO = {
    "BeginTransfer": {"taker": "stand-in-catalog", "anyway": "on"},
    "SendSpool": {"taker": "stand-in-shipping", "anyway": "on"},
    "SendBack": {"text": "Round half up."},
    "WriteDraft": {"1": "It rounds.", "9": "1. Run the tests."},
}
FILL_IN = """(form, typed) => {
  form.closest("details")?.setAttribute("open", "");
  form.noValidate = true;
  for (const [name, value] of Object.entries(typed)) {
    const field = form.elements.namedItem(name);
    if (field.type === "checkbox") field.checked = true;
    else field.value = value;
    if (field.options && field.selectedIndex < 0) field.selectedIndex = field.length - 1;
  }
}"""
TYPED = """(form) => [...form.querySelectorAll("textarea, select, input")]
  .filter((field) => !["hidden", "password"].includes(field.type))
  .map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value])"""


@pytest.fixture(scope="module")
def demo():
    with full_demo() as demo:
        yield demo


def sign_in_link(demo, user):
    return demo.api.post("/sign-in-links", {"user": user})["link"]


@pytest.fixture(scope="module")
def crawls(demo):
    """By role: the pages, and the first page that links to each."""
    return {role: Visitor(sign_in_link(demo, role)).crawl() for role in ("operator", "coordinator")}


@pytest.fixture
def pages(crawls):
    """Those that an operator reaches."""
    return [each for each in crawls["operator"][0] if each.is_html and not each.failures]


@pytest.fixture
def page(demo, context):
    with browser.faultless(context.new_page()) as page:
        browser.sign_in(page, sign_in_link(demo, "operator"))
        yield page


def test_every_link_that_a_role_is_shown_opens_for_it(crawls):
    far_corners = ("/domains/search-folded-summary/", "2026-09-30-09-accents.md", "/sends/")
    for role, (pages, linked_from) in crawls.items():
        broken = [(*failure, linked_from[each.url]) for each in pages for failure in each.failures]
        assert broken == [], role
        reached = " ".join(each.url for each in pages)
        assert [corner for corner in far_corners if corner not in reached] == [], role


@pytest.mark.nightly
def test_every_kind_of_page_passes_axe_and_fits_a_phone(page, pages):
    fullest_first = sorted(pages, key=lambda each: -len({form.name for form in each.forms}))
    one_of_each = {each.kind: each.url for each in reversed(fullest_first)}
    faults = []
    for url in one_of_each.values():
        page.goto(url)
        page.wait_for_function("() => !document.querySelector('.htmx-request')")
        for scheme, size in [("light", browser.DESK), ("dark", browser.PHONE)]:
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(size)
            faults += [(url, scheme, each) for each in browser.serious_findings(page)]
            if browser.scrolls_sideways(page):
                faults.append((url, scheme, "scrolls sideways"))
    assert faults == []


@pytest.mark.nightly
@pytest.mark.timeout(900)  # for some fifty subtests
def test_every_form_keeps_bad_input_and_acts_once_when_submitted_twice_at_once(
    demo, page, pages, subtests
):
    places = defaultdict(dict)
    for each in pages:
        for form in each.forms:
            places[form.name][each.url] = None
    places.pop("AddComment", None)  # a script draws it at a line, which the review's tests try
    assert len(places) >= 35
    visitor = Visitor(sign_in_link(demo, "operator"))
    page.on("dialog", lambda question: question.accept())

    for name in [*sorted(set(places) - set(TAKING_AWAY)), *filter(places.get, TAKING_AWAY)]:
        case = next((case for case in CASES if case.form == name), Case(name, "", ""))
        with subtests.test(name), web_receiver() as phone:
            if name == "AddDestination":  # it is tested before it is added
                case = Case(name, "", "", {"address": phone.url})
            try_form(demo, case, *find_form(page, visitor, case, places[name]))
        if name == "SetPassword":  # it ends the user's other sessions
            browser.sign_in(page, sign_in_link(demo, "operator"))
            visitor = Visitor(sign_in_link(demo, "operator"))


def try_form(demo, case, form, button):
    submit_badly(form, button, case)

    before = audited(demo)
    form.evaluate(FILL_IN, TYPED_IN_THE_DEMO.get(case.form, case.typed))
    told = submit_twice_at_once(form.page, form, button)
    if case.form == "StartDraft":  # it says nothing, and opens the draft
        assert len({re.search('data-keep="(.*?)"', text)[1] for text in told}) == 1
    elif case.form not in TELL_NO_REPEAT:
        assert [REPEAT in text for text in told].count(True) == 1, told
    assert set((audited(demo) - before).values()) <= {1}


def find_form(page, visitor, case, urls):
    """On the first page that still shows it. One with its case's own button is preferred."""
    for url in urls:
        drawn = [form for form in visitor.open(url).forms if form.name == case.form]
        if not drawn:
            continue
        chosen = next((form for form in drawn if case.button in form.buttons), drawn[0])
        page.goto(url)
        form = page.locator(f'[data-form="{chosen.identity}"]').first
        buttons = form.locator("button:enabled")
        if case.button in chosen.buttons:
            buttons = buttons.filter(has_text=case.button)
        return form, buttons.first
    raise AssertionError(f"The forms before it left nothing for {case.form} to act on")


def spoil(route):
    if route.request.method != "POST":
        return route.fallback()
    return route.continue_(post_data=f"{route.request.post_data}&spoilt=%00")


def submit_badly(form, button, case):
    """With its case's mistake, or else with a character that no form takes."""
    form.evaluate(FILL_IN, case.typed | (case.mistake or {}))
    typed = form.evaluate(TYPED)
    page = form.page
    action = urljoin(page.url, form.get_attribute("action"))
    if not case.mistake:  # on its way, since a live part may draw the form again before the click
        page.route(action, spoil)
    is_refused_in_place = form.get_attribute("hx-post") is not None
    with page.expect_response(lambda response: response.request.method == "POST"):
        button.click()
    page.unroute(action)
    if is_refused_in_place:
        expect(
            page.locator("main :is([role=alert], form .notice.bad):visible").first
        ).to_be_visible()
    else:
        expect(page.get_by_role("heading", name="Bad request")).to_be_visible()
        page.go_back()
    assert form.evaluate(TYPED) == typed
    page.reload()


def submit_twice_at_once(page, form, button):
    """A double click, whose request also reaches the server twice. Gives what each was told."""
    action = urljoin(page.url, form.get_attribute("action"))
    answers = []

    def send_twice(route):
        request = route.request
        if request.method != "POST" or answers:
            return route.fallback()
        twin = Request(request.url, request.post_data_buffer, request.all_headers())
        twin.remove_header("Accept-encoding")
        with ThreadPoolExecutor() as pool:
            answers.extend(pool.map(fetch, [twin, twin]))
        first = answers[0]
        return route.fulfill(status=first.status, headers=dict(first.headers), body=first.html)

    page.route(action, send_twice)
    page.evaluate("document.querySelector('h1').dataset.old = true")
    with page.expect_response(lambda response: response.request.method == "POST"):
        button.dblclick()
    page.unroute(action)
    assert min(answer.status for answer in answers) == 200, " ".join(answers[0].html.split())[-400:]
    expect(page.locator("h1[data-old]")).to_have_count(0)
    cookies = {each["name"]: each["value"] for each in page.context.cookies()}
    return [shown_after(answer, page.url, cookies) for answer in answers]


def shown_after(answer, url, cookies):
    """The page that a browser would show next, with the message in the answer's cookie."""
    if "HX-Redirect" not in answer.headers:
        return answer.html
    given = SimpleCookie()
    for line in answer.headers.get_all("Set-Cookie", []):
        given.load(line)
    cookies = cookies | {name: morsel.coded_value for name, morsel in given.items()}
    header = "; ".join(f"{name}={value}" for name, value in cookies.items())
    html = fetch(Request(urljoin(url, "/account/"), headers={"Cookie": header})).html
    return html.partition('id="messages"')[2].partition("</div>")[0]


def audited(demo):
    """How often the operator has done each thing to each subject."""
    entries = demo.api.every("/audit", who="operator")
    return Counter((each["what"], each["subject"]) for each in entries)
