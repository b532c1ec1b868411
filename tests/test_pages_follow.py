"""In a browser: times are the viewer's, and what a page has said does not outlast its truth."""

import sys
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support import browser
from tests.support.documents import snapshot
from tests.support.panes import Agent, Fake

ZONE = "Asia/Kolkata"


@pytest.fixture
def context():
    with browser.chromium() as chromium:
        viewer = {"timezone_id": ZONE, "locale": "en-GB", "has_touch": True}
        yield chromium.new_context(viewport=browser.PHONE, **viewer)


def test_a_sends_notice_follows_it_and_its_times_are_the_viewers(service, page):
    agent = Fake(service)
    page.goto(f"{service.url}/agents/{agent.name}/")
    page.get_by_label("Text to send").fill("Go on.")
    page.get_by_role("button", name="Send", exact=True).tap()
    expect(page.get_by_role("status")).to_contain_text("is delivered")

    sent = page.locator("#log li", has_text="Go on.").locator("time")
    local = datetime.fromisoformat(sent.get_attribute("datetime")).astimezone(ZoneInfo(ZONE))
    sent.tap()
    assert f"{local:%M:%S} GMT+5:30" in sent.evaluate("e => getComputedStyle(e, '::after').content")

    page.get_by_role("status").get_by_role("link").tap()
    expect(page.locator(".timeline time").first).to_contain_text("GMT+5:30")
    assert "UTC" not in page.locator("main").inner_text()


def test_a_question_appears_on_the_open_page(service, page):
    page.goto(f"{service.url}/questions/")
    Agent(service, "manual").api.post("/snapshots", snapshot(s5="- Behind a flag?").encode())
    expect(page.locator(".question")).to_contain_text("Behind a flag?")


@pytest.mark.nightly
def test_a_refusal_goes_once_the_agent_has_changed(service, page):
    agent = Fake(service, bind=False)
    hiding_its_command = [sys.executable, "-c", f"import subprocess; subprocess.run({agent.argv})"]
    where = ["-P", "-F", "#{pane_id}", "-c", agent.worktree]
    agent.pane = agent.tmux("new-window", *where, *hiding_its_command)
    agent.shows("ready")
    agent.bind()
    page.goto(f"{service.url}/agents/{agent.name}/")
    page.get_by_label("Action").select_option("restart")
    page.get_by_role("button", name="Request handoff").tap()
    expect(page.locator(".refusal")).to_be_visible()

    agent.request("compact")

    expect(page.locator("#actions")).to_contain_text("Compact handoff")
    expect(page.locator(".refusal")).to_have_count(0)
