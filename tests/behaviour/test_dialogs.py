"""Each option of each runtime's permission dialog, picked on a phone from the link in an alert."""

import pytest
from playwright.sync_api import expect

from tests.support import browser, until
from tests.support.panes import Real

THUMB = 44  # pixels
COMMAND = "truncate --size=+1 runs"  # it needs permission, and adds a byte at each run


def runs_of(agent):
    path = agent.worktree / "runs"
    return path.stat().st_size if path.exists() else 0


def pick(page, agent, url, label):
    agent.seen_as("dialog")
    page.goto(url)
    buttons = page.locator("form.options button")
    expect(buttons.first).to_be_in_viewport()
    labels = [text.strip() for text in buttons.all_inner_texts()]
    assert len(labels) == agent.cli.dialog_options
    assert not browser.scrolls_sideways(page)
    position = next(n for n, each in enumerate(labels) if each.startswith(label))
    assert until(buttons.nth(position).bounding_box)["height"] >= THUMB
    buttons.nth(position).dblclick()
    expect(page.get_by_role("status")).to_contain_text("Picked")
    if label == "Allow always":  # OpenCode asks again
        until(lambda: "Confirm" in agent.screen(), 30, agent.screen)
        page.get_by_role("button", name="Confirm").click()
    agent.shows("ready")


@pytest.mark.shows("Dialog buttons")
def test_each_option_of_a_permission_dialog_has_a_button_that_picks_it(service, page, runtime):
    agent = Real(service, runtime, size="60x40")  # narrow, so that labels wrap
    refuse, once, always = agent.cli.dialog_labels
    page.set_viewport_size(browser.PHONE)

    agent.say(f"RUN {COMMAND}")
    pick(page, agent, service.url + agent.needs("dialog")["path"], refuse)  # its alert links there
    assert runs_of(agent) == 0

    for label, total in [(once, 1), (always, 2)]:
        agent.say(f"RUN {COMMAND}")
        pick(page, agent, f"{service.url}/agents/{agent.name}/", label)
        assert runs_of(agent) == total
    agent.say(f"RUN {COMMAND}")
    until(lambda: runs_of(agent) == 3, 30, agent.screen)

    if runtime == "claude":
        assert "auto mode on" not in agent.screen()
        agent.say("RUN sync runs")
        pick(page, agent, f"{service.url}/agents/{agent.name}/", "Yes, and switch to auto mode")
        assert "auto mode on" in agent.screen()
