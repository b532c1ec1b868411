"""An operator answers a runtime's question in their own words, from a phone."""

import json

import pytest
from playwright.sync_api import expect

from tests.support import browser, until
from tests.support.panes import Real

WORDS = f"2 stores: DuckDB {'for the reports, ' * 8}and “SQLite” for the rest"  # it wraps


@pytest.mark.guarantee(2)
@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_typed_words_reach_only_the_question_that_was_seen(service, page, runtime):
    agent = Real(service, runtime)
    path = f"/agents/{agent.name}/type"
    if runtime == "codex":  # it asks only in plan mode
        agent.keys("BTab")
        until(lambda: "Plan mode" in agent.screen(), 30, agent.screen)
    agent.seen_as("ready")
    at_the_composer = {"text": "Unseen.", "screen": agent.screen_token()}
    assert service.refusal(path, at_the_composer).code == "no-field"

    agent.say("ASK")
    agent.seen_as("dialog")
    assert service.refusal(path, at_the_composer).code == "screen-changed"
    page.set_viewport_size(browser.PHONE)
    page.goto(f"{service.url}/agents/{agent.name}/")
    page.get_by_label("Your own answer").fill(WORDS)
    page.get_by_role("button", name="Answer", exact=True).dblclick()

    expect(page.get_by_role("status")).to_contain_text("Typed your answer")
    agent.idle()
    heard = json.dumps(agent.requests("tool_result")[-1], ensure_ascii=False)
    assert WORDS in heard
    assert "Unseen." not in heard
    [entry] = service.api.get("/audit", what="type answer", subject=agent.name)["items"]
    assert entry["text"].endswith(WORDS)


@pytest.mark.nightly
def test_no_words_join_a_persons_own_or_go_into_a_permission_dialog(service):
    agent = Real(service, "claude")
    path = f"/agents/{agent.name}/type"

    def refusal():
        return service.refusal(path, {"text": "1", "screen": agent.screen_token()}).code

    agent.say("ASK")
    agent.seen_as("dialog")
    agent.keys("Up")
    until(lambda: "❯ 3." in agent.screen(), 30, agent.screen)
    agent.paste("Type something of mine")
    until(lambda: "of mine" in agent.screen(), 30, agent.screen)
    until(lambda: refusal() == "no-field")
    assert "❯ 3. Type something of mine\n" in agent.screen()

    agent.keys("Enter")
    agent.idle()
    agent.say("RUN touch ran")
    agent.seen_as("dialog")
    until(lambda: refusal() == "no-field")
    assert not (agent.worktree / "ran").exists()
