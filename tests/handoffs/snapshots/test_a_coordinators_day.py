"""The log, a session, questions, a comparison and a draft, in Chromium and without a mouse."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import until
from tests.support.browser import by_keyboard, faultless, serious_faults, sign_in
from tests.support.documents import snapshot
from tests.support.panes import Agent
from tests.support.transcripts import ClaudeFile

QUESTIONS = """Which database should the importer use?

- PostgreSQL, as production does
- SQLite, which needs no server

N/A values: keep or drop them?

Is the old export still needed?"""


@pytest.fixture
def desk(service, context):
    """A coordinator's tab."""
    name = f"reviewer-{len(service.api.get('/users')['items'])}"
    service.api.post("/users", {"name": name, "role": "coordinator"})
    with faultless(context.new_page()) as page:
        sign_in(page, service.fleet("login", name))
        yield page


def follow_link(page, name):
    link = page.get_by_role("link", name=name, exact=isinstance(name, str)).first
    with page.expect_navigation():
        by_keyboard(page, link)


@pytest.mark.nightly
def test_a_coordinator_finds_compares_reads_and_answers(service, desk):
    agent = Agent(service, "claude")
    file = ClaudeFile(service.folder / agent.name / "conversation.jsonl")
    file.prompt("Raise the limit of the bilby import.")
    file.tool("Bash", {"command": "pytest -q"}, "12 passed")
    agent.api.post("/events", {"event": "turn-end", "transcript_path": str(file.path)})
    for picture in ("The bilby limit in __init__.py is 2**10.", "The limit is now 2**12."):
        agent.api.post("/snapshots", snapshot(big_picture=picture, s5=QUESTIONS).encode())
    until(lambda: agent.api.get("/transcripts", q="bilby")["items"])

    # The first snapshot stays ticked while the second is searched for.
    follow_link(desk, "Review")
    follow_link(desk, "Log")
    by_keyboard(desk, desk.get_by_label("Search"), f"bilby\t\t{agent.name.upper()}\n")
    expect(desk.get_by_text("1 snapshot. 1 entry in a transcript.")).to_be_visible()
    assert serious_faults(desk) == []
    by_keyboard(desk, desk.get_by_label("Compare snapshot"), " ")
    by_keyboard(desk, desk.get_by_label("Search"), "now\n")
    expect(desk.get_by_text("Tick one to compare with")).to_contain_text("__init__.py is 2**10")
    by_keyboard(desk, desk.get_by_label("Compare snapshot"), " \t")
    by_keyboard(desk, desk.get_by_role("button", name="Compare with snapshot"))
    expect(desk.locator("ins")).to_have_text("The limit is now 2**12.")
    assert serious_faults(desk) == []

    follow_link(desk, re.compile(r"^snapshot \d+"))
    follow_link(desk, re.compile(r"^session \d+"))
    by_keyboard(desk, desk.locator(".is-tool summary"))
    expect(desk.get_by_text("12 passed")).to_be_visible()
    by_keyboard(desk, desk.get_by_label("Leave a note"), "Mind the memory.\t \t\n")
    expect(desk.locator("#messages")).to_contain_text("Your note is added")
    by_keyboard(desk, desk.get_by_role("button", name="Mark as reviewed"))
    expect(desk.get_by_text("Reviewed by")).to_be_visible()

    # What is typed for one question outlasts what is done to the others.
    follow_link(desk, re.compile("^Needs you"))
    follow_link(desk, "Questions")
    cards = desk.locator(".question", has_text=agent.name)
    expect(cards).to_have_count(3)
    expect(cards.first.get_by_role("listitem")).to_have_count(2)
    by_keyboard(desk, cards.first.get_by_role("textbox"), "Postgre")
    by_keyboard(desk, cards.nth(1).get_by_role("textbox"), "Drop them.\n")
    expect(cards).to_have_count(2)
    by_keyboard(desk, cards.last.get_by_role("button", name="Dismiss"))
    expect(cards).to_have_count(1)
    expect(cards.get_by_role("textbox")).to_have_value("Postgre")
    assert serious_faults(desk) == []
    settled = desk.locator(".settled li", has_text=agent.name)
    by_keyboard(desk, settled.get_by_role("button", name="Reopen"))
    expect(cards).to_have_count(2)

    briefing = agent.api.get("/briefing")["text"]
    assert "answers: Drop them." in briefing
    assert "writes: Mind the memory." in briefing


@pytest.mark.nightly
def test_two_tabs_share_a_draft_and_lose_nothing(service, context, desk):
    agent = Agent(service, "manual")
    posted = agent.api.post("/snapshots", snapshot().encode())
    desk.goto(f"{service.url}/snapshots/{posted['id']}/")
    with desk.expect_navigation():
        by_keyboard(desk, desk.get_by_role("button", name="Start a draft from this"))
    other = context.new_page()
    other.goto(desk.url)
    state = desk.locator("#draft-state")
    picture = desk.get_by_label("1. Big picture")

    other.get_by_label("1. Big picture").fill("Theirs.")
    expect(other.locator("#preview")).to_contain_text("Theirs.")
    by_keyboard(desk, picture, "Mine. ")
    expect(state).to_contain_text("Not all saved")
    expect(desk.locator("#remarks1")).to_contain_text("Theirs.")
    expect(picture).to_be_focused()
    assert serious_faults(desk) == []
    by_keyboard(desk, desk.get_by_label("Replace it"), " ")
    expect(desk.locator("#preview")).to_contain_text("Mine.")
    expect(picture).to_be_focused()

    # Archive lies at the foot of the form, and its refusal leads back to the field.
    desk.keyboard.press("ControlOrMeta+a")
    desk.keyboard.insert_text("N/A")
    expect(desk.locator("#remarks1 .bad")).to_be_visible()
    by_keyboard(desk, desk.get_by_role("button", name="Archive"))
    expect(state).to_contain_text("Not archived")
    expect(state).to_be_in_viewport()
    expect(picture).to_be_focused()
    expect(desk.locator("#remarks1 .bad")).to_be_in_viewport()
    desk.keyboard.press("ControlOrMeta+a")
    desk.keyboard.type("N/A values break the import.")
    expect(state).to_contain_text("Valid.")

    discard = desk.get_by_role("button", name="Discard")
    with desk.expect_event("dialog") as asked:
        desk.once("dialog", lambda dialog: dialog.dismiss())
        by_keyboard(desk, discard)
    assert "cannot be undone" in asked.value.message
    by_keyboard(desk, desk.get_by_role("button", name="Archive"))
    expect(desk.locator("article")).to_contain_text("N/A values break the import.")

    other.get_by_label("1. Big picture").fill("Too late.")
    expect(other.locator("#draft-state")).to_contain_text("Not saved. This draft has been archived")
    expect(other.get_by_label("1. Big picture")).to_have_value("Too late.")
