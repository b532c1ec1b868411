"""Open pages without a browser. Each follows the stream and refreshes as `static/live.js` does."""

import json
import threading
import time
import urllib.request
from collections import Counter
from contextlib import suppress
from html.parser import HTMLParser
from http.client import HTTPException

from tests.support.crawling import signed_in

LEAST_GAP = 0.2
BUSY_SHARE = 4
LONGEST_REST = 2


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.regions = {}  # the kinds that each address follows
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if "data-follows" in given and "hx-get" in given:
            self.regions[given["hx-get"]] = given["data-follows"].split()
        if "data-stream" in given:
            self.stream = given["data-stream"]


class OpenPages:
    def __init__(self, service):
        self.service = service
        self.counts = Counter()
        self.browser = signed_in(service.fleet("login"))

    def get(self, path, headers=None):
        return self.browser.open(
            urllib.request.Request(self.service.url + path, None, headers or {})
        )

    def open(self, path, count):
        page = Page(self.get(path).read().decode())
        for _ in range(count):
            stream = self.get(page.stream, {"Accept": "text/event-stream"})
            threading.Thread(target=self.follow, args=(page, stream), daemon=True).start()

    def follow(self, page, stream):
        heard = {"Fleet-Cursor": "0"}
        wanted = {path: threading.Event() for path in page.regions}
        for path, event in wanted.items():
            threading.Thread(target=self.refresh, args=(path, event, heard), daemon=True).start()
        with suppress(OSError, HTTPException):  # the service has stopped
            for line in stream:
                change = json.loads(line[5:]) if line.startswith(b"data:") else {}
                for path, kinds in page.regions.items():
                    if change.get("kind") in kinds:
                        heard["Fleet-Cursor"] = str(change["cursor"])
                        wanted[path].set()

    def refresh(self, path, wanted, heard):
        while wanted.wait():
            wanted.clear()
            start = time.monotonic()
            try:
                answer = self.get(path, {"HX-Request": "true", **heard})
                answer.read()
                self.counts["refreshes"] += 1
                if answer.headers["Fleet-Behind"]:
                    wanted.set()
                    time.sleep(LONGEST_REST)
                    continue
            except (OSError, HTTPException):
                self.counts["refreshes failed"] += 1
            took = time.monotonic() - start
            time.sleep(max(LEAST_GAP - took, min(BUSY_SHARE * took, LONGEST_REST)))
