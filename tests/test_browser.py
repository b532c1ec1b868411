"""Pages in Chromium."""

import re
import shutil
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fleet.client.http import Api
from tests.support import SAMPLES, need, until
from tests.support.browser import by_keyboard, serious_faults, sign_in
from tests.support.documents import commit, snapshot
from tests.support.panes import Agent, Fake, Real
from tests.support.service import Service


def test_a_send_is_held_at_a_real_permission_dialog_and_arrives_once_after_it(service, page):
    agent = Real(service, "claude")
    page.context.grant_permissions(["notifications"])
    page.evaluate(
        "window.told = []; window.Notification = Object.assign(function (_, o) { told.push(o.body) }, { permission: 'granted' }); 0"
    )
    agent.say("RUN touch approved")
    agent.shows("dialog")
    before = agent.reading().dialog
    send = agent.send("1 and then carry on")
    card = page.locator(f"#send-{send['id']}")
    expect(card).to_contain_text("Do you want to proceed?")
    expect(card).to_contain_text("Nothing was typed")
    expect(page).to_have_title(re.compile(r"^\(\d+\) Board"))
    until(lambda: f"Send {send['id']} " in str(page.evaluate("told")))
    assert agent.reading().dialog == before
    card.get_by_role("button", name="Escape").click()
    service.send_is(send, "delivered")
    agent.turn_with("carry on")
    assert sum("carry on" in prompt for prompt in agent.prompts()) == 1
    assert not (agent.worktree / "approved").exists()


def test_the_button_hands_off_and_live_updates_keep_half_typed_text(service, page):
    agent = Fake(service, "pace=1", hooks=True)
    page.goto(f"{service.url}/agents/{agent.name}/")
    page.get_by_role("button", name="Request handoff").click()
    expect(page.get_by_role("status")).to_contain_text("for a snapshot")
    page.get_by_label("Text to send").fill("half typ")
    expect(page.locator("#actions .card")).to_contain_text("done")
    expect(page.get_by_label("Text to send")).to_be_focused()
    expect(page.get_by_label("Text to send")).to_have_value("half typ")
    page.locator("#log").get_by_role("link", name=re.compile(r"^session \d+")).click()
    page.get_by_label("Leave a note").fill("Mind the <b>rounding</b>.")
    page.get_by_label("Give it to the agent").check()
    page.get_by_role("button", name="Add note").click()
    expect(page.get_by_role("status")).to_contain_text("Your note is added")
    page.get_by_role("button", name="Mark as reviewed").click()
    expect(page.get_by_role("status")).to_contain_text("is marked as reviewed")
    expect(page.locator("#pulse .count")).to_be_attached()
    expect(page.locator(".conversation")).to_contain_text(
        re.compile("Began.*handoff.*Rounding.*/compact.*Went on", re.S)
    )
    assert "operator writes: Mind the <b>rounding</b>." in agent.api.get("/briefing")["text"]
    page.route("**/pulse/", lambda route: route.abort())
    agent.keys("C-o")  # a dialog, of which the count in the navigation must tell
    expect(page.get_by_text("The connection is lost")).to_be_visible()


@pytest.mark.parametrize(
    ("form", "first", "plan"), [("Standard", "1.", "9."), ("Extended", "§3.", "§16.")]
)
@pytest.mark.nightly
def test_a_form_is_filled_in_survives_an_expired_sign_in_and_is_archived(
    service, page, form, first, plan
):
    agent = Agent(service, "manual")
    page.goto(f"{service.url}/drafts/")
    page.locator("[name=agent]").select_option(agent.name)
    page.get_by_role("button", name=form).click()
    expect(page.locator("fieldset").first).to_contain_text(f"{first} Big picture")
    page.locator("textarea").first.fill("Saved by the server.")
    expect(page.locator("#preview")).to_contain_text("Saved by the server")
    page.get_by_role("button", name="Archive").click()
    expect(page.locator("#draft-state")).to_contain_text("Not archived")
    address = page.url
    page.context.clear_cookies(name=re.compile("^fleet-"))
    page.get_by_label(re.compile(f"^{plan}")).fill("1. Kept by the browser.")
    expect(page.locator("#signed-out")).to_be_visible()
    sign_in(page, service.fleet("login"))
    page.goto(address)
    expect(page.locator("textarea").first).to_have_value("Saved by the server.")
    for box in page.get_by_label("N/A").all()[2 if form == "Extended" else 0 :]:
        box.check()
    expect(page.locator("#draft-state")).to_contain_text("Valid.")
    page.get_by_role("button", name="Archive").click()
    expect(page.locator("article")).to_contain_text("Kept by the browser.")
    [stored] = agent.api.get("/snapshots", agent=agent.name)["items"]
    assert (stored["format"], stored["author"]) == (form.lower(), "operator")
    assert (
        form == "Standard" or f"Worktree: {agent.worktree}" in page.locator("article").inner_text()
    )


def test_only_archive_archives_a_draft(service, page):
    agent = Agent(service, "manual")
    posted = agent.api.post("/snapshots", snapshot().encode())
    page.goto(f"{service.url}/snapshots/{posted['id']}/")
    page.get_by_role("button", name="Start a draft from this").click()
    page.get_by_label("N/A").first.press("Enter")
    page.locator("textarea").last.fill("Typed last.")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Archive")).to_be_focused()
    expect(page.locator("#preview")).to_contain_text("Typed last.")
    assert len(agent.api.get("/snapshots", agent=agent.name)["items"]) == 1

    page.locator("textarea").last.fill("And archived at once.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Archived as snapshot")
    expect(page.locator("article")).to_contain_text("And archived at once.")


def test_a_coordinator_searches_compares_and_answers(service, page):
    agent = Agent(service, "manual")
    for verdict in ("slow", "fast"):
        danger = "<script>document.title='run'</script> ![x](http://127.0.0.1:9/x.png)"
        agent.api.post(
            "/snapshots",
            snapshot(
                big_picture=f"The quokka is {verdict}.", s4=danger, s5="- Ship the quokka?"
            ).encode(),
        )
    page.get_by_role("link", name="Review", exact=True).click()
    page.get_by_role("link", name="Log", exact=True).click()
    page.get_by_label("Search").fill("quokka")
    page.keyboard.press("Enter")
    expect(page.locator("mark").first).to_have_text("quokka")
    for box in page.get_by_label("Compare snapshot").all():
        box.check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("del")).to_have_text("The quokka is slow.")
    expect(page.locator("ins")).to_have_text("The quokka is fast.")
    page.get_by_role("link", name="snapshot").last.click()
    expect(page.locator("article")).to_contain_text("<script>")
    assert page.locator("article img").count() == 0
    page.get_by_role("link", name="Needs you").click()
    page.get_by_role("link", name="Questions", exact=True).click()
    card = page.locator("form", has_text="Ship the quokka?")
    card.get_by_role("textbox").fill("On Monday.")
    card.get_by_role("button").last.click()
    expect(page.get_by_role("status")).to_contain_text("briefing")
    assert "operator answers: On Monday." in agent.api.get("/briefing")["text"]


@pytest.mark.parametrize("javascript", [True, False])
def test_a_double_click_adds_one_note_and_rotates_one_token(service, context, javascript):
    agent = Agent(service, "manual")
    page = context.browser.new_context(java_script_enabled=javascript).new_page()
    sign_in(page, service.fleet("login"))
    posted = agent.api.post("/snapshots", snapshot().encode())
    page.goto(f"{service.url}/snapshots/{posted['id']}/")
    page.get_by_role("link", name=re.compile(r"^session \d+")).click()
    page.get_by_label("Leave a note").fill("Only once.")
    page.get_by_role("button", name="Add note").dblclick(delay=10)
    expect(page.get_by_role("status").last).to_contain_text("Your note is added")
    page.reload()
    expect(page.get_by_text("Only once.")).to_have_count(1)

    page.goto(f"{service.url}/access/")
    page.on("dialog", lambda question: question.accept())
    row = page.locator("tr", has_text=agent.name)
    row.get_by_role("button", name="Rotate").dblclick(delay=10)
    secret = page.locator("#secret").inner_text()
    assert Api(service.url, secret).get("/whoami")["name"] == agent.name
    expect(row).to_have_count(1)
    expect(row).to_contain_text(secret[:10])


def test_an_error_is_shown_in_place_and_no_form_loses_its_text(service, page):
    agent = Agent(service, "manual")
    agent.api.post("/directives", {"text": "Never force.", "tag": "hard"})
    page.goto(f"{service.url}/agents/{agent.name}/")
    page.get_by_label("New to-do").fill("half typ")
    page.get_by_text("Add a gate").click()
    pattern = page.get_by_label("Deny commands containing")
    pattern.fill("(--force")
    page.get_by_label("Regex").check()
    page.get_by_role("button", name="Add gate").click()
    refusal = page.locator("form", has=pattern).get_by_role("alert")
    expect(refusal).to_contain_text("regular expression")
    expect(pattern).to_have_value("(--force")
    expect(pattern).to_be_focused()
    expect(page.get_by_label("New to-do")).to_have_value("half typ")

    pattern.fill("--force")
    page.route("**/gates/", lambda route: route.abort(), times=1)
    pattern.press("Enter")
    expect(refusal).to_contain_text("The server did not answer")
    pattern.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Added gate")
    expect(page.get_by_label("New to-do")).to_have_value("half typ")


@pytest.mark.nightly
def test_a_polled_form_stays_put_and_its_error_outlasts_an_update(service, page):
    agent = Agent(service, "manual")
    handoff = agent.api.post("/handoffs", {"action": "compact"})
    page.goto(f"{service.url}/agents/{agent.name}/")
    key = page.locator(f"#handoff-{handoff['id']} [name=form_key]")
    first_key = key.input_value()
    for _ in range(2):  # the first refresh has been dealt with by the time that the second ends
        with page.expect_request_finished(lambda request: request.url.endswith("/actions/")):
            page.locator("#actions").evaluate("region => refresh(region)")
    assert key.input_value() == first_key

    cancel = page.get_by_role("button", name="Cancel handoff")
    cancel.evaluate("button => button.value = 'retry'")  # as on a page from when it was held
    cancel.click()
    expect(page.locator("#actions form").get_by_role("alert")).to_contain_text("not held")
    service.refusal(f"/handoffs/{handoff['id']}/snapshot", b"Not a snapshot.", agent.api)
    expect(page.locator("#actions")).to_contain_text("was refused")
    expect(page.locator("#actions form").get_by_role("alert")).to_contain_text("not held")
    cancel.click()
    expect(page.get_by_role("status")).to_contain_text(f"Cancelled handoff {handoff['id']}")


def test_from_the_roster_to_a_domain_to_its_journal(service, page, repo):
    shutil.copytree(SAMPLES / "workpad", pad := repo / "docs/workpad")
    (pad / "journals").mkdir()
    (pad / "journals/2026-10-12-09-catalog.md").write_text(
        "## Adepts\n\n- catalog-clean — consulted twice\n"
    )
    agent = Agent(service, "manual", worktree=repo)
    posted = agent.api.post("/snapshots", snapshot(s8="- `src/catalog/shelf.py`").encode())
    page.goto(f"{service.url}/snapshots/{posted['id']}/")
    expect(page.get_by_role("link", name="catalog-clean")).to_be_visible()
    page.get_by_role("link", name="Adepts").click()
    page.get_by_role("link", name=str(pad)).click()
    page.get_by_label("Sort by").select_option("active")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("tbody tr").first).to_contain_text("loans-block-related")
    page.get_by_role("link", name="catalog-clean").click()
    expect(page.get_by_text("consulted twice")).to_be_visible()
    page.get_by_role("link", name="2026-09-02-15-barcodes.md").click()
    (pad / "adepts/catalog-clean/journal/2026-09-02-15-barcodes.md").write_text(
        "See [the map](../key-files.md)."
    )
    page.reload()
    page.get_by_role("link", name="the map").click()
    expect(page.get_by_role("heading").first).to_have_text("adepts/catalog-clean/key-files.md")


@pytest.mark.nightly
def test_a_coordinator_founds_briefs_verifies_and_migrates_by_keyboard(service, context, repo):
    pad = shutil.copytree(SAMPLES / "workpad", repo / "docs/workpad")
    commit(repo, "src/billing/pay.py")
    workpad = service.api.post("/workpads", {"path": str(pad), "host": service.env["FLEET_HOST"]})
    roster = f"{service.url}/workpads/{workpad['id']}/"
    service.fleet("user", "add", "keeper", "--role", "coordinator")
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = context.new_page()
    sign_in(page, service.fleet("login", "keeper"))
    messages = page.locator("#messages")

    page.goto(roster)
    by_keyboard(page, page.get_by_text("Found a domain"))
    by_keyboard(page, page.get_by_label("Slug"), "Billing\t\tBills and refunds.\t")
    page.keyboard.type("src/billing/, tests/billing/\n")
    expect(page.get_by_role("alert").filter(has_text="such as billing")).to_be_visible()
    expect(page.get_by_label("Slug")).to_be_focused()
    assert serious_faults(page) == []
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("billing\n")
    expect(page.get_by_text("Bills and refunds.")).to_be_visible()
    expect(page.get_by_text("`tests/billing/` in `covers` matches no file")).to_be_visible()

    by_keyboard(page, page.get_by_role("link", name="Founding brief"))
    by_keyboard(page, page.get_by_role("button", name="Copy"))
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("You are the first adept")
    assert serious_faults(page) == []

    page.go_back()
    by_keyboard(page, page.get_by_text("Mark as verified at"))
    by_keyboard(page, page.get_by_label("I checked"), " \t\n")
    expect(messages).to_contain_text("Drift now counts from")
    commit(repo, "src/billing/refund.py")
    by_keyboard(page, page.get_by_text("Add a journal entry"))
    by_keyboard(page, page.get_by_label("Topic"), "Refunds\tSee key-files.md.")
    page.get_by_role("button", name="Add", exact=True).dblclick()
    expect(messages).to_contain_text("Added the entry")
    expect(page.get_by_text("1 file to check again")).to_be_visible()
    assert len(list(pad.glob("adepts/billing/journal/*"))) == 1
    assert serious_faults(page) == []

    page.goto(f"{roster}domains/fines-legacy/")
    by_keyboard(page, page.get_by_role("link", name="Preview its migration"))
    expect(page.get_by_text("Nothing has been changed yet")).to_be_visible()
    assert serious_faults(page) == []
    page.get_by_role("button", name="Migrate").dblclick()
    expect(messages).to_contain_text("Migrated.")
    assert page.reload().ok
    assert serious_faults(page) == []


@pytest.mark.nightly
def test_the_demo_hands_off_recovers_releases_its_held_send_and_cleans_up(context):
    need("tmux", "apt-get install tmux")
    demo, page = Service(), context.new_page()
    try:
        demo.start("up", "--demo")
        link = until(lambda: re.search(r"http\S+/sign-in/\S+", demo.log()), 90, demo.log)[0]
        sign_in(page, link)
        release = page.get_by_role("button", name="Release")
        expect(release).to_be_enabled()
        expect(page.locator("#figures")).to_contain_text("1 handoff completed", timeout=40_000)
        for recovered in ("Recovery revived it", "It is working again", "titles are indexed"):
            expect(page.locator("#agents")).to_contain_text(recovered, timeout=60_000)
        shipping = page.locator("tr", has_text="stand-in-shipping")
        expect(shipping).to_contain_text(re.compile(r"1 commit.*parcels by weight.*\$\d\.\d", re.S))

        page.get_by_role("link", name="Timeline", exact=True).click()
        page.wait_for_url(re.compile("tz="))
        page.get_by_label("What stand-in-shipping did").get_by_role("link").first.focus()

        def reaches_the_crash():
            page.keyboard.press("ArrowRight")
            return "crashed" in page.locator("#readout").inner_text()

        until(reaches_the_crash)
        page.keyboard.press("Enter")
        expect(page.get_by_role("main")).to_contain_text("This is settled. Recovery revived it")

        page.goto(f"{demo.url}/workpads/1/domains/catalog/")
        expect(page.get_by_role("main")).to_contain_text("Index the new titles.")

        page.goto(demo.url)
        release.click()
        expect(page.get_by_role("status")).to_contain_text("is delivered")
        folder = Path(re.search(r"FLEET_HOME=(\S+)", demo.log())[1]).parent
        assert demo.stop("up", signal.SIGINT) == 0
        assert not folder.exists()
        assert not demo.home.exists()
    finally:
        demo.__exit__()
