"""From a change until Chromium shows it: with that page alone, and then with 200 pages open."""

import statistics
import time

from benchmarks import compare
from benchmarks.crowd import Crowd
from benchmarks.pages import OpenPages
from fleet.client.http import Api
from tests.support import browser
from tests.support.browser import sign_in
from tests.support.service import Service

AGENTS = 50
PAGES = 200
ROUNDS = 15
AWAIT_WORDS = """words => {
  window.shownAt = null;
  new MutationObserver((_, observer) => {
    if (!document.body.textContent.includes(words)) return;
    window.shownAt = Date.now();
    observer.disconnect();
  }).observe(document.body, { subtree: true, childList: true, characterData: true });
}"""


def latencies(page, report, label):
    """The change is the end of a turn. The clock starts before its request is sent."""
    samples = []
    for number in range(ROUNDS):
        words = f"Finished {label} step {number}."
        page.evaluate(AWAIT_WORDS, words)
        time.sleep(2.5)
        start = time.time()
        report({"event": "turn-end", "answer": words})
        time.sleep(1)
        page.wait_for_function("() => window.shownAt")
        samples.append(page.evaluate("window.shownAt") - 1000 * start)
    return samples


if __name__ == "__main__":
    with Service() as service, browser.chromium() as chromium:
        crowd = Crowd(service)
        crowd.start(["idle"] * AGENTS)
        crowd.bind()
        name, *_ = crowd.panes
        token = service.api.post("/tokens", {"name": name, "role": "agent"})["token"]
        own = Api(service.url, token)
        page = chromium.new_page()
        sign_in(page, service.fleet("login"))

        def report(event):
            own.post("/events", event)

        alone = latencies(page, report, "alone")
        pages = OpenPages(service)
        pages.open("/", PAGES - 1)
        crowded = latencies(page, report, "crowded")
        medians = map(statistics.median, (crowded, alone))
        compare(f"{PAGES} boards against one", *medians, "at most 200 ms")
        print(f"the slowest: {max(crowded):.0f} ms against {max(alone):.0f}; {dict(pages.counts)}")
