"""A POST under one key acts at most once, whatever became of the first request."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, RemoteDisconnected
from urllib.request import Request, urlopen

import pytest
from django.db import OperationalError

from fleet import clock
from fleet.models import IdempotentReply, Send
from fleet.web import once
from handoffs.memory import notes
from handoffs.models import Note
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.panes import Fake

pytestmark = pytest.mark.both_stacks
KEY = {"Idempotency-Key": "once"}
NOTE = {"agent": "agent-1", "text": "Well done."}


class Death(BaseException):
    """Like the end of the process, it passes every handler."""


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def after_adding_a_note(monkeypatch, then):
    add_note = notes.add_note

    def add_and_then(*arguments):
        note = add_note(*arguments)
        then()
        return note

    monkeypatch.setattr(notes, "add_note", add_and_then)


def let_time_pass():
    IdempotentReply.objects.update(created_at=clock.ago(once.ABANDONED_SECONDS + 1))


def test_a_retry_never_takes_over_from_a_request_that_still_runs(operator, agent, monkeypatch):
    told = []

    def retry_soon_and_late():
        told.append(operator.call("/notes", NOTE, 409, **KEY)["code"])
        let_time_pass()
        told.append(operator.call("/notes", NOTE, 409, **KEY)["code"])

    after_adding_a_note(monkeypatch, retry_soon_and_late)
    first = operator.call("/notes", NOTE, **KEY)

    assert told == ["in-progress", "outcome-unknown"]
    assert operator.call("/notes", NOTE, **KEY) == first
    assert Note.objects.count() == 1


def test_after_a_crash_between_effect_and_reply_the_outcome_is_unknown(
    operator, agent, monkeypatch
):
    with monkeypatch.context() as patch, pytest.raises(Death):
        patch.setattr(once, "keep", raising(Death()))
        operator.call("/notes", NOTE, **KEY)
    let_time_pass()

    assert operator.call("/notes", NOTE, 409, **KEY)["code"] == "outcome-unknown"
    assert Note.objects.count() == 1


def test_a_failure_after_the_effect_is_replayed_and_not_tried_again(operator, agent, monkeypatch):
    after_adding_a_note(monkeypatch, raising(OperationalError("database is locked")))

    first = operator.call("/notes", NOTE, 503, **KEY)

    assert operator.call("/notes", NOTE, 503, **KEY) == first
    assert Note.objects.count() == 1


def test_an_effect_is_reported_even_if_its_reply_cannot_be_stored(
    operator, agent, monkeypatch, caplog
):
    monkeypatch.setattr(IdempotentReply, "change", raising(OperationalError("disk is full")))

    assert operator.call("/notes", NOTE, 201, **KEY)["id"] == Note.objects.get().pk
    assert "disk is full" in caplog.text
    assert operator.call("/notes", NOTE, 409, **KEY)["code"] == "in-progress"


def test_a_send_that_crashes_before_its_reply_leaves_nothing_and_its_retry_acts(
    operator, monkeypatch
):
    send = {"agent": rows.bound_agent("bound").name, "text": "Go on."}
    with monkeypatch.context() as patch, pytest.raises(Death):
        patch.setattr(IdempotentReply, "save", raising(Death()))
        operator.call("/sends", send, **KEY)
    assert not Send.objects.exists()

    assert operator.call("/sends", send, **KEY)["id"] == Send.objects.get().pk


def test_retries_that_race_make_one_send_and_all_get_its_reply(service):
    agent = Fake(service)
    body = json.dumps({"agent": agent.name, "text": "Only once."}).encode()
    headers = {"Authorization": f"Bearer {service.token}", "Idempotency-Key": agent.name}

    def post(_):
        with urlopen(Request(f"{service.url}/api/v1/sends", body, headers)) as response:
            return json.load(response)["id"]

    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(post, range(8)))

    [only] = service.api.get("/sends", agent=agent.name)["items"]
    assert ids == {only["id"]}


def test_stored_replies_hold_no_token_and_no_link(operator):
    token = operator.call("/tokens", {"name": "ci", "role": "operator"}, **KEY)["token"]
    requests = {
        "/agents": {"name": "new", "runtime": "manual"},
        "/sign-in-links": {},
        "/notes": {"agent": "new", "text": f"Use {token}, please."},
    }
    replies = [
        operator.call(path, body, **{"Idempotency-Key": path}) for path, body in requests.items()
    ]
    secrets = [token, replies[0]["token"], replies[1]["link"].split("/")[-2]]

    stored = str(list(IdempotentReply.objects.values()))
    assert IdempotentReply.objects.count() == 4
    assert [secret for secret in secrets if secret in stored] == []


def test_a_purge_takes_the_snapshots_words_out_of_stored_replies(operator, agent):
    text = snapshot(big_picture="The password is swordfish.", s5="- Is swordfish safe?")
    posted = agent.call("/snapshots", text, **KEY)
    [question] = operator.read("/questions")["items"]
    operator.call(f"/questions/{question['id']}/answer", {"text": "No."}, **KEY)
    send = {"agent": rows.bound_agent("bound").name, "text": "Go on."}
    sent = operator.call("/sends", send, **{"Idempotency-Key": "send"})

    operator.call(f"/snapshots/{posted['id']}/purge", {"reason": "It held a password."})

    assert "swordfish" not in str(list(IdempotentReply.objects.values()))
    assert agent.call("/snapshots", text, **KEY) == {"purged": True}
    assert operator.call("/sends", send, **{"Idempotency-Key": "send"}) == sent


def test_an_upload_that_is_cut_short_stores_nothing_and_leaves_its_key_free(service):
    body = b"Notes that go on. " * 100
    headers = {"Authorization": f"Bearer {service.token}", "Idempotency-Key": "cut"}
    with closing(HTTPConnection("127.0.0.1", service.port)) as connection:
        announced = {"Content-Length": len(body)}
        connection.request("POST", "/api/v1/snapshots", body[:900], headers | announced)
        connection.sock.shutdown(socket.SHUT_WR)
        with suppress(RemoteDisconnected):  # the server takes the client for gone
            assert json.load(connection.getresponse()).get("code") == "body-cut-short"

    with urlopen(Request(f"{service.url}/api/v1/snapshots", body, headers)) as response:
        posted = json.load(response)

    assert service.api.raw(f"/snapshots/{posted['id']}/raw") == body
