"""What an operator is offered for a typed send and for a dialog, in real panes."""

from playwright.sync_api import expect

from tests.support import until
from tests.support.panes import Fake


def test_a_cancelled_sends_text_is_cleared_from_the_page_and_the_next_send_goes(service, page):
    agent = Fake(service, "dialog-on-paste=1")
    send = service.send_is(agent.send("Left behind."), "held")
    assert send["typed"]
    agent.keys("Escape")
    agent.seen_as("draft")
    assert service.refusal(f"/sends/{send['id']}/confirm").code == "not-entered"

    page.goto(f"{service.url}/agents/{agent.name}/")
    offered = page.locator(f"#send-{send['id']}").get_by_role("button")
    expect(offered).to_have_text(["Release", "Clear our text", "Cancel, and press nothing"])
    offered.last.click()
    expect(page.get_by_text("was cancelled, but its text is still in the composer")).to_be_visible()
    page.get_by_role("button", name="Clear our text").click()
    expect(page.get_by_role("status")).to_contain_text("its text is cleared")

    page.get_by_label("Text to send").fill("The next one.")
    page.get_by_role("button", name="Send", exact=True).dblclick()
    expect(page.locator("#screen-now")).to_contain_text("The next one.")
    assert until(agent.submitted) == ["The next one."]
    assert len(service.api.get("/sends", agent=agent.name)["items"]) == 2


def test_no_option_is_picked_in_a_dialog_that_was_not_the_one_seen(service):
    agent = Fake(service)
    agent.keys("C-o")
    agent.seen_as("dialog")
    path = f"/agents/{agent.name}/pick"
    seen = agent.screen_token()
    assert service.refusal(path, {"option": 3, "screen": seen}).code == "no-such-option"
    agent.keys("C-o")
    until(lambda: "Drop the table?" in agent.screen())
    assert service.refusal(path, {"option": 1, "screen": seen}).code == "screen-changed"
    assert agent.events("answer") == ["\x0f"]

    assert "option 2: No" in service.fleet("dialog", "show", agent.name)
    service.fleet("dialog", "pick", agent.name, 2, "--screen", agent.screen_token())
    assert agent.events("answer")[1:] == ["\x1b[B", "\r"]
