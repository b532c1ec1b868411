"""Destinations are added, tested and removed while the service runs, and are never shown."""

import pytest
from playwright.sync_api import expect

from fleet import clock
from fleet.attention.alerts import courier, destinations, notifying
from fleet.home import kept_settings
from fleet.models import Alert, AlertChannel
from fleet.web.submissions import REPEAT
from tests.support import browser, until
from tests.support.forms import form_in
from tests.support.receivers import SECRET, web_receiver
from tests.support.service import Service


@pytest.fixture
def phone(operator, monkeypatch, tmp_path):
    monkeypatch.setenv("FLEET_HOME", str(tmp_path))
    monkeypatch.setattr(courier, "failure_to_send", courier.deliver)
    with web_receiver() as server:
        yield server


def add(operator, url, status=201):
    return operator.call("/alerts/destinations", {"url": url}, status=status)


def test_a_url_is_kept_once_and_only_if_it_takes_a_test(operator, phone):
    phone.status = 401
    refusals = [add(operator, url, 422)["detail"] for url in (phone.url, SECRET, "a://b c://d", "")]
    assert refusals[0] == "The test failed, so it was not added. It answered 401."
    assert kept_settings() == {}

    phone.status = 200
    assert add(operator, f" {phone.url}\n") == {"label": "FLEET_ALERT_URLS #1 (json)"}
    add(operator, phone.url)
    assert kept_settings() == {"FLEET_ALERT_URLS": phone.url}
    assert SECRET not in str(refusals)


def test_the_environment_wins_and_the_page_says_so(operator, phone, settings):
    add(operator, phone.url)
    settings.FLEET_ALERT_URLS = ["ntfys://ntfy.example/fleet"]
    assert [each.url for each in destinations.configured()] == settings.FLEET_ALERT_URLS
    assert add(operator, f"{phone.url}/2", 409)["code"] == "fixed-destinations"
    page = operator.get("/alerts/").text
    assert "wins over what is kept" in page and "Remove" not in page


def test_one_that_is_added_again_is_not_sent_what_it_missed(operator, phone):
    add(operator, phone.url)
    [destination] = destinations.configured()
    operator.post("/alerts/", {"key": destination.key, "action": "remove"})
    AlertChannel.objects.update(created_at=clock.ago(7200))
    Alert.objects.create(key="missed", message="Long ago.", created_at=clock.ago(3600))
    add(operator, phone.url)
    notifying.deliver(destination)
    assert ["This is a test" in each["message"] for each in phone.received] == [True, True]


def test_a_form_that_is_submitted_twice_acts_once(operator, phone):
    for name, button, typed in [
        ("AddDestination", "Test and add", {"address": phone.url}),
        ("ChangeDestination", "Send a test", {}),
        ("ChangeDestination", "Remove", {}),
    ]:
        form = form_in(operator.page("/alerts/"), name)
        pages = [operator.post(form.url, form.filled(button, typed), follow=True) for _ in "12"]
        assert [REPEAT in page.text for page in pages] == [False, True]
    assert (len(phone.received), kept_settings()) == (2, {})


def test_in_the_browser_and_with_no_restart(context):
    with (
        web_receiver() as phone,
        web_receiver() as chat,
        Service(up=False, FLEET_WORKER_LOST_SECONDS=5) as service,
        browser.faultless(context.new_page()) as page,
    ):
        browser.sign_in(page, service.fleet("login"))
        page.goto(f"{service.url}/alerts/")
        for number, receiver in enumerate([chat, phone], 1):
            page.get_by_label("The destination's URL").fill(receiver.url)
            page.get_by_role("button", name="Test and add").click()
            expect(page.get_by_role("status")).to_contain_text(f"#{number} (json) took a test")
        chat.status = 500
        page.get_by_role("button", name="Send a test").first.click()
        expect(page.locator("main")).to_contain_text("The test failed. It answered 500.")
        assert browser.serious_faults(page) == []
        shown = page.content()
        page.on("dialog", lambda question: question.accept())
        page.get_by_role("button", name="Remove").first.click()
        expect(page.get_by_role("status")).to_contain_text("Removed")

        service.stop("worker")
        until(lambda: phone.received[1:], 60, service.log)
        assert "has stopped answering" in phone.received[1]["message"]
        assert len(chat.received) == 2
        audit = service.fleet("audit", "--json")
        assert "remove destination" in str(audit)
        assert SECRET not in shown + str(audit) + service.log()
        holders = [
            each.name
            for each in service.home.iterdir()
            if each.is_file() and SECRET.encode() in each.read_bytes()
        ]
        assert holders == ["settings.json"]
