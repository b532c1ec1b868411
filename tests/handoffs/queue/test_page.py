"""The queue in Chromium, on a phone."""

from playwright.sync_api import expect

from tests.support import until
from tests.support.browser import PHONE, serious_faults
from tests.support.panes import Fake


def test_tasks_are_added_reordered_answered_and_dropped_on_a_phone(service, page):
    agent = Fake(service, hooks=True)
    agent.api.post("/task/ask", {"question": "Shall I <round> half to even?"})
    page.set_viewport_size(PHONE)
    page.goto(f"{service.url}/queue/")
    for text in ("Round the prices.", "Round the refunds.", "Round the invoices."):
        page.get_by_label("What to do").fill(text)
        page.get_by_role("combobox", name="For").select_option(agent.name)
        page.get_by_role("button", name="Add the task").click()
        expect(page.locator(".queue")).to_contain_text(text)
    queued = page.locator(".queue > li")
    queued.last.get_by_role("button", name="First").click()
    expect(queued).to_contain_text(["invoices", "prices", "refunds"])
    page.once("dialog", lambda question: question.accept())
    queued.last.get_by_role("button", name="Drop").click()
    expect(queued).to_have_count(2)
    assert serious_faults(page) == []

    card = page.locator("article", has_text="Shall I <round> half to even?")
    card.get_by_label("Your answer").fill("Yes, half to even.")
    card.get_by_role("button", name="Answer").click()
    assert until(agent.submitted) == ["Yes, half to even."]
