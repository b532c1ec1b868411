"""A night's queue over real CLIs, in linked worktrees, with all that can stop them."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import until
from tests.support.browser import PHONE, faultless, sign_in
from tests.support.clis import CLIS, as_options
from tests.support.documents import git, repository
from tests.support.panes import Real
from tests.support.service import Service

# What the mock model has its agent do. With no number, it goes on with the part that it was at.
WORK = """
part=${1:-$(cat .fleet/part)}
echo $part > .fleet/part
echo "PART = $part" > part_$part.py
case $2 in
    slowly) sleep 300 ;;
    unsure) echo "ask: Half to even?" > .fleet/restart/NAME.task.md ;;
    *) echo "done: Wrote part $part." > .fleet/restart/NAME.task.md ;;
esac
"""
LIMITED, CRASHING, COMPACTED, UNSURE = 1, 2, 3, 12


def agent_in(service, main, runtime, name, *options):
    worktree = service.folder / name
    git(main, "worktree", "add", "-b", name, worktree)
    flags = as_options(CLIS[runtime].allowing_commands)
    agent = Real(service, runtime, *flags, *options, worktree=worktree, name=name)
    (worktree / ".fleet/work").write_text(WORK.replace("NAME", name))
    works = {r"Write part (?P<part>\d+ ?\w*)\.\n": "$part", r"\A(?!.*is yours now).*\[fleet\]": ""}
    habits = {
        f"(?s){said}": agent.cli.run(f"sh .fleet/work {words}") for said, words in works.items()
    }
    agent.control(habits=habits)
    return agent


def parts_in(diff):
    return [int(number) for number in re.findall(r"(?m)^\+PART = (\d+)$", diff)]


def review_the_night(service, context, first, part, agents):
    """One task is sent back by keyboard. Then all are accepted on a phone."""
    with faultless(context.new_page()) as page:
        sign_in(page, service.fleet("login"))
        page.goto(f"{service.url}/tasks/{first}/")
        page.keyboard.type("njcWrite part 41.")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#to-return")).to_have_text("Send back (1)")
        page.keyboard.press("s")
        expect(page.locator("#return textarea")).to_be_focused()
        page.keyboard.press("Control+Enter")
        expect(page.get_by_role("status")).to_contain_text("was sent back")
    comment = f"part_{part}.py:1\n> PART = {part}\nWrite part 41."
    until(
        lambda: any(comment in each for agent in agents for each in agent.prompts()),
        60,
        lambda: [service.fleet("status"), *(agent.prompts()[-2:] for agent in agents)],
    )
    service.state_of(f"/tasks/{first}", "finished")
    assert parts_in(service.fleet("task", "diff", first, "--view", "since")) == [41]

    phone = context.browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True)
    with phone, faultless(phone.new_page()) as page:
        sign_in(page, service.fleet("login"))
        page.get_by_role("link", name="Review", exact=True).tap()
        page.locator(".finished").get_by_role("link", name="Write part").first.tap()
        for _ in range(11):
            expect(page.locator(".line.add").first).to_contain_text("PART = ")
            with page.expect_navigation():
                page.get_by_role("button", name="Accept").tap()
        expect(page.locator("h1")).to_have_text("Finished tasks")
    assert len(list(service.api.every("/tasks", state="accepted"))) == 11


@pytest.mark.nightly
def test_twelve_tasks_go_through_a_limit_a_crash_a_compaction_and_a_question(context):
    with Service(recovers=True, FLEET_RETRY_SECONDS=1) as service:
        main = repository(service.folder / "shop")
        ann = agent_in(service, main, "claude", "ann")
        bob = agent_in(service, main, "claude", "bob")
        cy = agent_in(service, main, "codex", "cy")

        def add(part, words=".", *options):
            added = service.fleet("task", "add", f"Write part {part}{words}", *options, "--json")
            return added["id"]

        (ann.worktree / ".fleet/part").write_text(str(LIMITED))
        (cy.worktree / ".fleet/part").write_text(str(COMPACTED))
        ids = {
            LIMITED: add(LIMITED, ", LIMIT 8", "--agent", "ann"),
            CRASHING: add(CRASHING, " slowly.", "--agent", "bob"),
            COMPACTED: add(COMPACTED, f", TOKENS {cy.cli.nearly_full}", "--agent", "cy"),
        }
        ids |= {part: add(part, ".", "--repository", main) for part in range(4, UNSURE)}
        ids[UNSURE] = add(UNSURE, " unsure.", "--repository", main)
        until((bob.worktree / f"part_{CRASHING}.py").exists, 60, bob.screen)
        bob.kill()

        def has_run_out():
            return [each for each in service.api.every("/alerts") if "run out" in each["message"]]

        [alert] = until(has_run_out, 180, lambda: service.fleet("status"))
        assert "11 to review, 1 waiting" in alert["message"]
        assert len(list(service.api.every("/tasks"))) == 12
        prompts = [prompt for agent in (ann, bob, cy) for prompt in agent.prompts()]
        for part, pk in ids.items():
            assert sum(f"Task {pk} is yours now" in prompt for prompt in prompts) == 1
            state = service.api.get(f"/tasks/{pk}")["state"]
            assert state == ("waiting" if part == UNSURE else "finished")
            assert parts_in(service.fleet("task", "diff", pk)) == [part]
        kinds = {each["kind"] for each in service.api.get("/attention", all=True)["items"]}
        assert kinds == {"limit", "crashed", "question"}
        assert cy.requests("compact")

        # The one that waits for an answer takes no task, not even one that is sent back.
        holders = {part: service.api.get(f"/tasks/{pk}")["agent"] for part, pk in ids.items()}
        part = max(part for part in ids if holders[part] != holders[UNSURE])
        review_the_night(service, context, ids[part], part, (ann, bob, cy))
        assert "Traceback" not in service.log()
