"""What `fleet adopt --all` offers first: the service, a destination for alerts, and tmux's keys."""

import os
import secrets
import sys
from contextlib import suppress

from fleet.client import autostart, identity, managers, progress, supervisor
from fleet.client.http import Api
from fleet.client.output import Options
from fleet.errors import Problem
from fleet.home import setting
from fleet.install import tmux
from fleet.text import inert

ABOUT_ALERTS = """\
Where should alerts go? For a phone, subscribe to a topic in the ntfy app, and give its URL,
such as ntfys://ntfy.sh/fleet-{topic}. Slack, Discord, Telegram and mail work too:
https://github.com/caronc/apprise#supported-notifications"""


def make(options: Options) -> None:
    """With no terminal to ask at, it does only what the options say."""
    may_ask = sys.stdin.isatty() and sys.stderr.isatty() and not (options.json or options.yes)
    if not (may_ask or options.yes or options.alert) or not identity.is_a_person():
        return
    is_another_hosts_server = setting("FLEET_URL") and os.environ.get("FLEET_TOKEN")
    if not is_another_hosts_server and (may_ask or options.yes):
        offer_the_service(may_ask)
    if options.alert:
        add_destination(options.alert)
    elif may_ask:
        offer_alerts()
    if may_ask and not is_another_hosts_server:
        offer_tmux()


def offer_the_service(may_ask: bool) -> None:
    manager = managers.current()
    is_running = supervisor.is_running()
    if not is_running and answers():  # as `fleet serve`, or under Compose
        return
    if is_running and (manager.is_installed or not manager.file):
        return
    question = "Start the service in the background?"
    if manager.file and not manager.is_installed:
        question = f"Run the service whenever you log in, under {manager.label}?"
    if not may_ask or agrees(question):
        tell(*autostart.install(manager), "")


def answers() -> bool:
    with suppress(Problem):
        return bool(Api(timeout=5).get("/whoami"))
    return False


def offer_alerts() -> None:
    if Api().get("/alerts/destinations")["items"]:
        return
    tell(ABOUT_ALERTS.format(topic=secrets.token_hex(10)))
    while url := ask("URL, or Enter for none:"):
        try:
            add_destination(url)
            return
        except Problem as problem:
            if problem.code != "bad-destination":
                raise
            tell(problem.detail)


def add_destination(url: str) -> None:
    with progress.working("Sending a test"):
        Api().post("/alerts/destinations", {"url": url})
    tell("It took a test alert, and gets every alert from now on.", "")


def offer_tmux() -> None:
    question = "Show in tmux's status line who needs you? It adds one line to your tmux.conf."
    if not tmux.is_installed() and agrees(question):
        try:
            tell(*tmux.install(), "")
        except Problem as problem:  # which is no reason to leave the agents unprotected
            tell(problem.detail, "")


def agrees(question: str) -> bool:
    return ask(f"{question} [Y/n]").lower() in ("", "y", "yes")


def ask(question: str) -> str:
    print(question, end=" ", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:  # Ctrl-D is no yes
        raise KeyboardInterrupt
    return answer.strip()


def tell(*lines: str) -> None:
    print(inert("\n".join(lines)), file=sys.stderr)
