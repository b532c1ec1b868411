"""Following the running service: by command, by many readers at once, and in a browser."""

import json
import signal
import subprocess
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect

from fleet.client import waiting
from fleet.client.http import Api
from fleet.errors import Problem
from tests.support import browser, until
from tests.support.browser import sign_in
from tests.support.panes import Agent, Fake

MORE_THAN_THE_WEB_THREADS = 40


def next_named(events, name):
    return next(event for event in events if event.name == name)


@pytest.mark.both_stacks
def test_the_command_prints_each_change_once_through_a_restart(parts, tmp_path):
    printed = tmp_path / "events"
    cursor = parts.api.get("/changes")["cursor"]
    words = ["events", "--follow", "--json", "--kind", "snapshot", "--after", str(cursor)]
    agent = Agent(parts, "manual")

    def post(text):
        return agent.api.post("/snapshots", text.encode())["id"]

    def records():
        found = map(json.loads, printed.read_text().splitlines())
        return [each["record"] for each in found if each["state"] == "kept"]

    with printed.open("w") as output:
        follower = subprocess.Popen([parts.program, *words], env=parts.env, stdout=output)
    try:
        posted = [post("Before.")]
        until(records)
        follower.send_signal(signal.SIGSTOP)
        parts.stop("serve")
        parts.start("serve")
        posted.append(post("Unheard."))
        follower.send_signal(signal.SIGCONT)
        posted.append(post("After."))
        until(lambda: posted[-1] in records())
    finally:
        follower.kill()
        follower.wait()

    assert records() == posted
    assert f"{agent.name}  snapshot {posted[-1]} kept" in parts.fleet("events")


def test_open_streams_hold_no_web_thread_and_end_with_their_token(service):
    token = service.api.post("/tokens", {"name": "wallboard", "role": "coordinator"})
    reader = Api(service.url, token["token"])
    with ExitStack() as held:
        streams = [
            held.enter_context(closing(waiting.follow(reader, kind=["agent"])))
            for _ in range(MORE_THAN_THE_WEB_THREADS)
        ]
        for stream in streams:
            next_named(stream, waiting.BEAT)

        name = Agent(service, "manual").name
        assert {next_named(stream, waiting.CHANGE).data["agent"] for stream in streams} == {name}

        service.api.post(f"/tokens/{token['id']}/revoke")
        with pytest.raises(Problem, match="valid token"):
            list(streams[0])


def test_pages_share_one_stream_resume_it_and_poll_without_it(parts, context):
    agent = Fake(parts)
    sign_in(context.new_page(), parts.fleet("login"))
    context.pages[0].close()
    streams = []
    context.on("request", lambda request: "/changes/" in request.url and streams.append(request))
    holder, *others = [context.new_page() for _ in range(3)]
    for page in (holder, *others):
        page.goto(f"{parts.url}/agents/{agent.name}/")
    assert len(streams) == 1

    def shows(page, text):
        agent.paste(text)
        expect(page.locator("#status")).to_contain_text(text)

    for page in others[1:]:
        page.close()
    with browser.faultless(others[0]) as page:
        page.wait_for_function("() => isPushed()")
        page.evaluate("pollGap = () => Infinity")
        shows(page, "pushed")

        holder.close()
        shows(page, "taken-over")

        parts.stop("serve")
        agent.paste("meanwhile")
        parts.start("serve")
        expect(page.locator("#status")).to_contain_text("meanwhile")

        page.route("**/changes/*", lambda route: route.abort())
        page.reload()
        shows(page, "polled")
