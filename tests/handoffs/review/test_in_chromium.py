"""A morning's review, by keyboard at a desk and by touch on a phone."""

import pytest
from playwright.sync_api import expect

from tests.support import until
from tests.support.browser import PHONE, faultless, serious_faults, sign_in
from tests.support.panes import Fake

WRONG = 'def total(prices):\n    """In <b>cents</b>."""\n    return int(sum(prices))\n'


class Night:
    """One agent, and two finished tasks."""

    def __init__(self, service):
        self.service, self.agent = service, Fake(service, hooks=True)
        self.prices = self.does("Round the prices.", "prices.py", WRONG)
        self.long = self.does(
            "List the rates.", "rates.py", "".join(f"r{n} = 1\n" for n in range(900))
        )

    def does(self, words, name, text):
        task = self.service.api.post("/tasks", {"text": words, "agent": self.agent.name})
        self.works_on(task["id"], words, name, text)
        return task["id"]

    def told(self, words):
        sends = self.service.api.get("/sends", agent=self.agent.name)["items"]
        return [send for send in sends if words in send["text"] and send["state"] == "delivered"]

    def works_on(self, task, words, name, text):
        until(lambda: self.told(words))
        (self.agent.worktree / name).write_text(text)
        self.agent.api.post("/task/done", {"summary": "It is done."})
        self.service.state_of(f"/tasks/{task}", "finished")

    def mends(self):
        self.works_on(self.prices, "Do not cut", "prices.py", WRONG.replace("int(", "round("))
        [send] = self.told("Do not cut")
        assert "prices.py:3\n> return int(sum(prices))\nDo not cut a cent off" in send["text"]
        assert "A slip" not in send["text"]


@pytest.fixture
def night(service):
    for task in service.api.get("/tasks", state="finished")["items"]:  # of other tests
        service.api.post(f"/tasks/{task['id']}/accept", {})
    return Night(service)


def shows_only_the_mend(page):
    expect(page.locator(".views [aria-current]")).to_have_text("Since you sent it back")
    expect(page.locator(".line.add code")).to_have_text(["return round(sum(prices))"])


def test_by_keyboard(service, night, page):
    def opens(title, *keys):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("h1")).to_contain_text(title)
        page.wait_for_load_state()

    assert "+    return int(sum(prices))\n" in service.fleet("task", "diff", night.prices)
    page.goto(f"{service.url}/review/")
    assert serious_faults(page) == []
    opens("Round the prices.", "j", "Enter")
    expect(page.locator(".line .k").first).to_have_text("def")
    for keys, text, count in [("njc", "A slip", 1), ("jjc", "Do not cut a cent off", 2)]:
        page.keyboard.type(keys + text)
        page.keyboard.press("Control+Enter")
        expect(page.locator(".file .comment")).to_have_count(count)
    page.reload()
    page.locator(".file .comment").first.get_by_role("button", name="Delete").press("Enter")
    expect(page.locator("#to-return")).to_have_text("Send back (1)")
    assert serious_faults(page) == []
    page.keyboard.press("s")
    expect(page.get_by_label("Anything else to say")).to_be_focused()
    opens("List the rates.", "Control+Enter")

    night.mends()
    opens("Round the prices.", "]")
    shows_only_the_mend(page)
    page.keyboard.press("v")
    expect(page.locator(".line.add")).to_have_count(3)
    page.wait_for_load_state()
    opens("List the rates.", "a")
    page.keyboard.press("End")
    expect(page.locator(".line").last).to_have_text("900 r899 = 1")
    opens("Finished tasks", "a")
    for task in (night.prices, night.long):
        service.state_of(f"/tasks/{task}", "accepted")


def test_by_touch(service, night, context):
    phone = context.browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True)
    with phone, faultless(phone.new_page()) as page:
        sign_in(page, service.fleet("login"))
        page.get_by_role("link", name="Review", exact=True).tap()
        page.locator(".finished").get_by_role("link", name="Round the prices.").tap()
        page.wait_for_load_state()
        page.locator(".line").last.tap()
        page.get_by_label("Your comment").fill("Do not cut a cent off")
        page.get_by_role("button", name="Send back to").tap()  # too soon, so nothing is sent
        page.get_by_role("button", name="Save the comment").tap()
        page.get_by_role("link", name="Send back (1)").tap()
        page.get_by_role("button", name="Send back to").tap()
        expect(page.locator("h1")).to_contain_text("List the rates.")

        night.mends()
        page.get_by_role("button", name="Accept").tap()
        shows_only_the_mend(page)
        page.get_by_role("button", name="Accept").tap()
        expect(page.locator("h1")).to_have_text("Finished tasks")
