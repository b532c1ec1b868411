"""Every route, page, command and MCP tool, on a year's archive beside a small one.

    python -m benchmarks.walk [reads] [writes] [bulk] [--postgres] [--only PATTERN]

Commands and tools run in this process, since Python's start would hide what they cost.
"""

import argparse
import asyncio
import io
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from contextlib import (
    chdir,
    nullcontext,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from functools import partial
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request

import django
import psutil

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from benchmarks import archives, doors, family, print_table, timed  # noqa: E402
from benchmarks.archives import BUSY, SHOP  # noqa: E402
from fleet.client import mcp, parser  # noqa: E402
from fleet.client.http import Api  # noqa: E402
from fleet.repo import git  # noqa: E402
from tests.fleet.web.test_openapi import CheckedTour  # noqa: E402
from tests.released.tour import Tour  # noqa: E402
from tests.support import stack  # noqa: E402
from tests.support.crawling import signed_in  # noqa: E402
from tests.support.documents import snapshot  # noqa: E402
from tests.support.panes import Fake  # noqa: E402

ROUNDS = 4  # of which the best counts
LONGEST_SECONDS = 1  # of one visit's rounds, after the first has warmed the caches
TARGET = 3
SHOWN = 25
PROGRESS = sys.stderr  # every figure, as it is taken
SECRET = "correct-horse-battery-7"


class IsAForm(Exception):
    pass


class Visitor:
    def __init__(self, service):
        self.service = service
        api = service.api
        api.post(f"/agents/{BUSY}/lead")
        self.token = api.post("/tokens", {"name": BUSY, "role": "agent"})["token"]
        self.browser = signed_in(service.fleet("login"))
        self.loop = asyncio.new_event_loop()

        def newest(path, place=0, **query):
            return api.get(path, **query)["items"][place]["id"]

        own = ("handoffs", "rescues", "sends", "snapshots", "transfers")
        ids = {name: newest(f"/{name}", agent=BUSY) for name in own}
        ids["tasks"] = max(each["id"] for each in api.every("/tasks", state="finished", agent=BUSY))
        ids["asks"] = newest("/asks", agent="agent-1")  # which is in its team
        ids["older"] = newest("/snapshots", 1, agent=BUSY)
        ids["episodes"] = newest("/attention", all=True, agent=BUSY)
        [entry] = api.get("/transcripts", agent=BUSY, limit=1)["items"]
        ids |= {"entries": entry["id"] - 200, "sessions": entry["session"], "turns": 1}
        ids |= {"workpads": newest("/workpads"), "repository": git.repository(SHOP)}
        refused = service.refusal("/snapshots", snapshot(s9="").encode(), agent=BUSY)
        ids |= {"drafts": refused.extra["draft"], "bound": Fake(service, hooks=True).name}
        ids["sign-in"] = api.post("/sign-in-links")["link"].split("/")[-2]
        ids["snapshot file"] = service.folder / "snapshot.md"
        ids["snapshot file"].write_text(snapshot())
        self.ids = ids | dict.fromkeys(["comments", "findings", "spools", "words"], 1)  # of forms
        self.leaving = api.post("/agents", {"name": "leaving", "runtime": "manual"})["token"]
        Api(service.url, self.leaving).post("/handoffs", {"action": "clear"})

    def filled(self, given):
        if isinstance(given, dict):
            return {name: self.filled(value) for name, value in given.items()}
        if isinstance(given, list):
            return list(map(self.filled, given))
        return given.format_map(self.ids) if isinstance(given, str) else given

    def take(self, visit):
        """How many milliseconds it took."""
        token = self.token if visit.as_agent else self.service.token
        if visit.name.endswith("instructions"):
            token = self.leaving
        os.environ.update(self.service.env, FLEET_TOKEN=token)
        door = getattr(self, visit.door)
        return timed(partial(door, self.filled(visit.name), self.filled(visit.given)))

    def route(self, path, query):
        headers = {"Authorization": f"Bearer {os.environ['FLEET_TOKEN']}"}
        request = Request(f"{self.service.url}{path}?{urlencode(query, True)}", None, headers)
        with self.browser.open(request) as answer:
            is_stream = "event-stream" in answer.headers["Content-Type"]
            answer.readline() if is_stream else answer.read()

    def page(self, path, query):
        try:
            self.route(path, query)
        except HTTPError as refusal:
            raise IsAForm if refusal.status == 405 else refusal from None

    def command(self, name, words):
        options = parser.parse([*name.split(), *shlex.split(words)])
        output = io.TextIOWrapper(io.BytesIO())
        with redirect_stdout(output), redirect_stderr(output):
            options.run(options)

    def tool(self, name, arguments):
        self.loop.run_until_complete(mcp.server.call_tool(name, arguments))


def reads(services, only):
    visitors = list(map(Visitor, services))
    times = {}
    failures = dict.fromkeys(doors.left_out(), "Name this command in benchmarks/doors.py.")
    for visit in doors.reads():
        if not re.search(only, str(visit)):
            continue
        try:
            with chdir(SHOP), suppress(IsAForm):
                rounds = []
                while len(rounds) < ROUNDS and sum(map(sum, rounds[1:])) < 1000 * LONGEST_SECONDS:
                    rounds.append([each.take(visit) for each in visitors])
                times[str(visit)] = list(map(min, zip(*rounds, strict=True)))
                print(
                    f"{visit}: {times[str(visit)][0]:.0f}, {times[str(visit)][1]:.0f}",
                    file=PROGRESS,
                )
        except (Exception, SystemExit) as error:
            failures[str(visit)] = error.read()[:200] if isinstance(error, HTTPError) else error
    report("Read", times)
    for visit, error in failures.items():
        print(f"FAILED {visit}: {error}")
    return len(failures)


class TimedTour(CheckedTour):
    def __init__(self, service):
        Tour.__init__(self, service)
        self.times = {}
        service.api.post("/recovery", {"mode": "alert"})  # the tour revives an agent by hand

    def call(self, operation, *arguments, **given):
        began = time.perf_counter()
        answer = Tour.call(self, operation, *arguments, **given)
        if operation.startswith("POST"):
            self.times.setdefault(operation, []).append(1000 * (time.perf_counter() - began))
        return answer


def writes(services, only):
    """The tests see to it that the tour has every route. Most come once, so the figures are rough."""
    tours = [TimedTour(service).take() for service in services]
    names = [name for name in tours[0].times if re.search(only, name)]
    report(
        "Write", {name: [statistics.median(tour.times[name]) for tour in tours] for name in names}
    )


def report(heading, times):
    worst = sorted(times.items(), key=lambda each: -each[1][1] / each[1][0])
    over = sum(year > TARGET * small for small, year in times.values())
    rows = [
        (name, f"{small:.0f} ms", f"{year:.0f} ms", f"{year / small:.1f}")
        for name, (small, year) in worst[: max(SHOWN, over)]
    ]
    print_table([heading, "Small", "A year", "Ratio"], rows)
    middle = statistics.median(year / small for small, year in times.values())
    slowest = max(times, key=lambda name: times[name][1])
    print(f"{len(times)} timed, {over} over {TARGET}; the median ratio is {middle:.2f}")
    print(f"The slowest on a year is {slowest}: {times[slowest][1]:.0f} ms\n", flush=True)


def cost_of(service, *words, stdin=None, **env):
    """A command's seconds, and the most memory that it or any process of the web server had."""
    began = time.perf_counter()
    command = psutil.Popen(
        [service.program, *map(str, words)],
        env=service.env | env,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    )
    command.stdin.write(stdin or b"")
    command.stdin.close()
    watched = [command, *family(service, "serve")]
    peak = [0] * len(watched)
    while command.poll() is None:
        with suppress(psutil.Error):
            peak = [
                max(most, each.memory_info().rss) for most, each in zip(peak, watched, strict=True)
            ]
        time.sleep(0.05)
    assert command.returncode == 0, words
    return f"{time.perf_counter() - began:.1f} s, {peak[0] >> 20} MB + {max(peak[1:]) >> 20} MB"


def bulk_costs(service, only):
    backup, url = service.folder / "backup", service.env.get("DATABASE_URL", "")
    empty = {
        "FLEET_HOME": str(service.folder / "new"),
        "DATABASE_URL": url and stack.new_database(url),
    }
    leaked = service.api.post("/snapshots", snapshot(s2=f"It is {SECRET}.").encode(), agent=BUSY)
    purging = ["snapshot", "purge", leaked["id"], "--reason", "A password.", "--secret"]
    jobs = {
        "backup": partial(cost_of, service, "backup", backup),
        "verify": partial(cost_of, service, "verify"),
        "restore": partial(cost_of, service, "restore", backup, **empty),
        "export": partial(cost_of, service, "export", service.folder / "exported"),
        "purge": partial(cost_of, service, *purging, stdin=SECRET.encode()),
    }
    costs = {}
    for name in filter(re.compile(only).search, jobs):
        costs[name] = jobs[name]()
        print(f"{name}: {costs[name]}", file=PROGRESS)
    if url:
        archives.in_postgres(url, f"DROP DATABASE {empty['DATABASE_URL'].rpartition('/')[2]}")
    return costs


def bulk(services, only):
    small, year = (bulk_costs(service, only) for service in services)
    rows = [(name, small[name], year[name]) for name in small]
    print_table(["Time; peak of the command + of the server", "Small", "A year"], rows)


PARTS = {"reads": reads, "writes": writes, "bulk": bulk}


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parts", nargs="*", default=["reads"], help=", ".join(PARTS))
    arguments.add_argument("--postgres", action="store_true")
    arguments.add_argument("--only", default="", metavar="PATTERN")
    options = arguments.parse_args()
    failures = 0
    with archives.postgres() if options.postgres else nullcontext({}) as env:
        on = partial(archives.service_on, FLEET_REQUESTS_PER_MINUTE=10**6, **env)
        for part in options.parts:
            with on(archives.SMALL) as small, on(archives.YEAR) as year:
                failures += PARTS[part]([small, year], options.only) or 0
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
