"""Alerts reach each destination by itself, once, and never as a flood."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet import clock, environment
from fleet.attention.alerts import courier, destinations, notifying, webhook
from fleet.models import Alert, AlertChannel, AlertDelivery
from handoffs.board.episodes import review
from tests.support import LAB, ROOT, rows, until
from tests.support.receivers import SECRET, mail_receiver, web_receiver
from tests.support.service import Service

HOURS = 3600


@pytest.fixture
def phone(db, settings, monkeypatch):
    """Apprise runs in this process here, which spares each attempt the time to load it."""
    monkeypatch.setattr(courier, "failure_to_send", courier.deliver)
    with web_receiver() as server:
        settings.FLEET_ALERT_URLS = [server.url]
        yield server


@pytest.fixture
def program(db, settings):
    with web_receiver() as server:
        settings.FLEET_WEBHOOK_URL = f"http://{server.address}/{SECRET}"
        settings.FLEET_WEBHOOK_SECRET = "shared"
        yield server


def alert(number=1, message="", age=0):
    key = f"alert:{number}"
    Alert.raise_once(key, message or f"agent-{number} is at a dialog.", f"/agents/agent-{number}/")
    Alert.objects.filter(key=key).update(created_at=clock.ago(age))


def deliver():
    for destination in destinations.configured():
        notifying.deliver(destination)


def deliver_when_due():
    AlertChannel.objects.update(free_at=clock.ago(1))
    deliver()


def been_set_for(seconds):
    deliver()
    AlertChannel.objects.update(created_at=clock.ago(seconds))


def doctor(operator):
    checks = operator.read("/doctor")["items"]
    return [(each["verdict"], each["problem"]) for each in checks if "alerts" in each["subject"]]


@pytest.mark.parametrize(
    "typed",
    [
        "a://x b://y?to=c,d",
        "a://x,b://y?to=c,d",
        ' "a://x", "b://y?to=c,d",',
        "a://x;\r\nb://y?to=c,d\r\n",
    ],
)
def test_urls_are_read_as_people_list_them(typed):
    assert environment.urls_in(typed) == ["a://x", "b://y?to=c,d"]


@pytest.mark.both_stacks
def test_an_alert_arrives_once_with_its_link(phone, settings):
    settings.FLEET_ALERT_URLS *= 2
    settings.FLEET_PUBLIC_URL = "https://fleet.example"
    alert()
    for _ in range(2):
        deliver_when_due()
    [taken] = phone.received
    assert taken["message"] == f"agent-1 is at a dialog.\n{Alert.objects.get().url}"


@pytest.mark.parametrize("host", ["127.0.0.1:8765", "localhost", "[::1]:8765", "0.0.0.0"])
def test_an_alert_has_no_link_that_a_phone_cannot_open(phone, settings, host):
    settings.FLEET_PUBLIC_URL = f"http://{host}"
    for number in range(30):
        alert(number)
    deliver_when_due()
    [taken] = phone.received
    assert "http" not in taken["message"]
    assert taken["message"].endswith("is at a dialog.\n\nAnd 10 more.")


def test_an_episode_reaches_the_phone_with_who_why_and_where(phone, operator, settings):
    settings.FLEET_PUBLIC_URL = "https://fleet.example"
    rows.bound_agent("builder").binding.change(state="dialog", state_at=clock.ago(60))
    for _ in range(2):
        review()
        deliver_when_due()
    [taken] = phone.received
    words, link = taken["message"].splitlines()
    assert words.startswith("builder stopped at a dialog.")
    assert link.startswith("https://fleet.example/")
    landed = operator.get(link.removeprefix("https://fleet.example"), follow=True)
    assert landed.status_code == 200
    assert "builder" in landed.text


@pytest.mark.parametrize(
    ("runtime", "screen", "command"),
    [
        ("claude", "dialog-permission-bash-w80", "rm cart.py"),
        ("gemini", "dialog-permission-w80", "touch tax.txt"),
        ("opencode", "dialog-permission-bash-w80", "touch x"),
        ("copilot", "dialog-permission-bash-w80", "touch x"),
    ],
)
def test_an_alert_gives_the_dialogs_command_masked(phone, runtime, screen, command):
    capture = (LAB / f"screens/{runtime}/{screen}.ansi").read_text()
    capture = capture.replace(command.split()[1], f"{command.split()[1]} --password={SECRET}")
    binding = rows.bound_agent("builder").binding
    binding.change(runtime=runtime, state="dialog", state_at=clock.ago(60), capture=capture)
    review()
    deliver_when_due()
    [taken] = phone.received
    assert f"{command} --password=" in taken["message"]
    assert SECRET not in taken["message"] + Alert.objects.get().message


@pytest.mark.both_stacks
def test_one_of_two_processes_gets_to_send(phone):
    [destination] = destinations.configured()
    ours = destination.channel()
    theirs = destination.channel()
    assert notifying.claim(ours)
    assert not notifying.claim(theirs)
    assert not notifying.claim(destination.channel())


@pytest.mark.parametrize("status", [301, 401, 500])
def test_a_failure_is_retried_there_alone_and_shown_until_it_ends(
    phone, settings, operator, status
):
    with web_receiver() as chat:
        settings.FLEET_ALERT_URLS = [chat.url, phone.url]
        assert [verdict for verdict, _ in doctor(operator)] == ["unproven", "unproven"]
        chat.status = status
        alert()
        for _ in range(2):
            deliver()
        assert doctor(operator) == [("failed", f"It answered {status}."), ("ok", "")]
        assert len(chat.received) == 1

        chat.status = 200
        deliver_when_due()
        assert (len(chat.received), len(phone.received)) == (2, 1)
        assert doctor(operator) == [("ok", ""), ("ok", "")]


def test_a_burst_makes_two_messages(phone):
    for number in range(20):
        alert(number)
        deliver()
    deliver_when_due()
    _, rest = phone.received
    assert rest["title"] == "Fleet Handoffs: 19 alerts"
    assert len(set(re.findall(r"agent-\d+", rest["message"]))) == 19


def test_what_waited_through_a_long_sleep_is_one_message_that_gives_its_age(phone):
    been_set_for(9 * HOURS)
    for number in range(50):
        alert(number, age=8 * HOURS + 60)
    phone.status = 503  # the network is not back at once
    deliver()
    phone.status = 200
    for _ in range(2):
        deliver_when_due()
    _, taken = phone.received
    assert taken["message"].startswith("8 h ago: agent-49 is at a dialog.")
    assert "And 30 more." in taken["message"]


def test_a_new_destination_is_told_nothing_of_the_past(phone):
    alert(age=HOURS)
    deliver()
    assert phone.received == []


def test_an_old_alert_is_given_up_after_every_attempt_and_a_new_one_is_not(phone):
    been_set_for(3 * HOURS)
    alert(1, age=notifying.RETRY_SECONDS + 60)
    alert(2)
    phone.status = 500
    AlertChannel.objects.update(failures=notifying.ATTEMPTS - 1)
    deliver()
    phone.status = 200
    deliver_when_due()
    outcomes = AlertDelivery.objects.order_by("alert").values_list("delivered", flat=True)
    assert list(outcomes) == [False, True]


def test_retries_last_as_long_as_the_docs_say():
    gaps = [notifying.gap_after(failures) for failures in range(1, notifying.ATTEMPTS)]
    assert sum(gaps) == pytest.approx(2 * HOURS, abs=300) == notifying.RETRY_SECONDS
    assert (gaps[0], gaps[-1]) == (5, 300)
    promise = "about two hours, at gaps that grow from 5 seconds to 5 minutes"
    assert promise in (ROOT / "docs/how-to/alerts.md").read_text()


def test_a_webhooks_redirect_is_not_a_delivery(program, operator):
    program.status = 301
    alert()
    deliver()
    assert not AlertDelivery.objects.exists()
    assert doctor(operator) == [("failed", "It answered 301.")]

    program.status = 204
    alert(2)
    deliver_when_due()
    assert doctor(operator) == [("ok", "")]


def test_a_webhook_gets_an_alert_from_before_a_long_sleep_too(program):
    been_set_for(9 * HOURS)
    alert(1, age=8 * HOURS)
    alert(2)
    deliver_when_due()
    assert [post["id"] for post in program.received] == ["alert:1", "alert:2"]


def test_an_alert_that_a_webhook_refuses_keeps_back_no_other(program, monkeypatch):
    post = webhook.failure_to_post

    def refuse_the_first(url, alert):
        return "It answered 400." if alert.key == "alert:1" else post(url, alert)

    monkeypatch.setattr(webhook, "failure_to_post", refuse_the_first)
    for number in (1, 2, 3):
        alert(number)
        deliver_when_due()
    assert [post["id"] for post in program.received] == ["alert:2", "alert:3"]


def test_a_test_with_nowhere_to_go_fails(operator):
    assert operator.call("/alerts/test", status=409)["code"] == "no-destination"


def test_a_destination_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(courier, "PATIENCE", 1)
    with web_receiver() as slow:
        slow.may_answer.clear()
        message = courier.Message("Title", [courier.Item("Text", "Link")])
        assert courier.failure_to_send(f"{slow.url}?rto=600", message).startswith("It did not")


@pytest.mark.both_stacks(nightly=True)
@pytest.mark.nightly
def test_the_service_tells_each_destination_once_and_names_no_url():
    with web_receiver() as slow, web_receiver() as phone, mail_receiver() as mailbox:
        slow.may_answer.clear()
        ntfy = f"ntfy://{phone.address}/{SECRET}?mode=private"
        urls = f"{slow.url}?rto=600 {ntfy},{mailbox.url} nonsense://{SECRET} {SECRET}"
        settings = {"FLEET_WEB_PROCESSES": 2, "FLEET_WORKER_LOST_SECONDS": 5}
        with Service(up=False, FLEET_ALERT_URLS=urls, **settings) as service:
            service.stop("worker")
            until(lambda: slow.received and phone.received and mailbox.received, 60, service.log)
            assert "has stopped answering" in phone.received[0]["message"]
            assert "has stopped answering" in mailbox.received[0].get_body().get_content()
            assert "FLEET_ALERT_URLS #4 (nonsense): Apprise cannot use" in service.log()

            slow.may_answer.set()
            with ThreadPoolExecutor() as pool:
                examined = pool.submit(service.fleet, "doctor", code=1)
                tested = service.fleet("alerts", "test", code=1)
            assert re.findall(r"  (yes|no)\b", tested) == ["yes", "yes", "yes", "no", "no"]
            assert "FAIL  alerts to FLEET_ALERT_URLS #5: Apprise cannot use" in examined.result()
            assert [len(each.received) for each in (slow, phone, mailbox)] == [2, 2, 2]
            assert SECRET not in service.log() + tested + examined.result()
