"""Chromium, and what every page owes to it."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support import need

PHONE = {"width": 390, "height": 844}
DESK = {"width": 1280, "height": 800}

expect.set_options(timeout=20_000)


@contextmanager
def chromium(*flags):
    program = need("chromium", "apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


@contextmanager
def faultless(page):
    """No script fails on the page, and nothing breaks its content security policy."""
    faults = []

    def note_refusal(message):
        if "Content Security" in message.text:
            faults.append(message.text)

    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", note_refusal)
    yield page
    assert faults == []


def sign_in(page, link):
    page.goto(link.strip())
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()


def serious_findings(page):
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    return [(each["id"], each["nodes"][0]["html"]) for each in serious]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def serious_faults(page):
    """On a phone in the dark, and at a desk by day."""
    faults = []
    for scheme, size in [("dark", PHONE), ("light", DESK)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        faults += serious_findings(page)
        if scrolls_sideways(page):
            faults.append(f"wider than {size['width']} px")
    return faults


def by_keyboard(page, control, text=""):
    """Tab to a control. Then type, with Tab for each `\\t`, or with no text press Enter."""
    expect(control).to_be_visible()
    page.wait_for_load_state()
    for _ in range(80):
        if control.evaluate("control => control === document.activeElement"):
            break
        page.keyboard.press("Tab")
    expect(control).to_be_focused()
    first, *others = (text or "\n").split("\t")
    page.keyboard.type(first)
    for words in others:
        page.keyboard.press("Tab")
        page.keyboard.type(words)
