"""A session that a real worker follows, in Chromium and from the command."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import until
from tests.support.panes import Agent
from tests.support.transcripts import ClaudeFile

SELECT = "element => getSelection().selectAllChildren(element)"


def test_a_live_page_keeps_the_readers_place_and_a_link_finds_any_entry(service, page):
    agent = Agent(service, "claude")
    file = ClaudeFile(service.folder / agent.name / "conversation.jsonl")
    child = ClaudeFile(file.path.with_suffix("") / "subagents/agent-a1.jsonl")
    in_child = {"isSidechain": True, "agentId": "a1"}
    file.prompt("Count the wombats.")
    child.answer("A numbat among them.", **in_child)
    file.tool("Agent", {"prompt": "Look."}, "Found.", toolUseResult={"agentId": "a1"})
    for number in range(110):
        file.tool("Bash", {"command": f"count {number}"}, "seen" if number else "many " * 500)
    file.assistant({"type": "tool_use", "id": "slow", "name": "Bash", "input": {"command": "make"}})
    agent.api.post("/events", {"event": "turn-end", "transcript_path": str(file.path)})

    def hits(word):
        return agent.api.get("/transcripts/hits", q=word)["items"]

    until(lambda: hits("make") and hits("numbat"))
    listed = service.fleet("sessions", "list", agent.name, "--json")
    assert [each["opening"] for each in listed["sessions"]] == ["Count the wombats."]

    # New entries leave the scroll, an open fold, the focus and a selection as they were.
    page.goto(f"{service.url}/agents/{agent.name}/")
    page.locator("#log").get_by_role("link", name="Count the wombats.").click()
    slow = page.locator(".is-tool", has_text="make")
    slow.locator("summary").click()
    page.evaluate("scrollTo(0, 300)")
    page.locator(".gist", has_text="count 108").evaluate(SELECT)
    file.user([{"type": "tool_result", "tool_use_id": "slow", "content": "Built."}])
    file.answer("There are **nine**.")
    expect(page.locator("#story > li").last).to_contain_text("There are nine.")
    expect(slow.get_by_text("Built.")).to_be_visible()
    expect(slow.locator("summary")).to_be_focused()
    assert page.evaluate("[scrollY, String(getSelection())]") == [300, "count 108"]

    # An entry that is being selected changes only once it is let go.
    file.assistant({"type": "tool_use", "id": "next", "name": "Bash", "input": {"command": "ship"}})
    ship = page.locator(".is-tool", has_text="ship")
    ship.locator(".gist").evaluate(SELECT)
    file.user([{"type": "tool_result", "tool_use_id": "next", "content": "No.", "is_error": True}])
    file.answer("It did not go out.")
    expect(page.get_by_text("It did not go out.")).to_have_count(1)
    assert page.evaluate("String(getSelection())") == "ship"
    page.get_by_label("Keep the newest in view").check()
    page.evaluate("getSelection().removeAllRanges()")
    expect(ship.locator("summary")).to_contain_text("failed")
    file.answer("Trying again.")
    expect(page.get_by_text("Trying again.", exact=True)).to_be_in_viewport()
    expect(page.get_by_text("There are nine.")).to_have_count(1)

    # The command's link leads into a subagent, on an earlier page.
    page.goto(re.search(r"http\S+", service.fleet("search", "numbat"))[0])
    expect(page.locator(".subagent :target")).to_contain_text("A numbat among them.")
    expect(page.get_by_text("A numbat among them.")).to_be_in_viewport()
    long = page.locator(".is-tool", has_text="count 0")
    long.locator("summary").click()
    long.get_by_role("link", name="Show all of it").click()
    expect(long).to_contain_text(("many " * 500).strip())
    violations = Axe().run(page).response["violations"]
    assert [each["id"] for each in violations if each["impact"] in ("serious", "critical")] == []
