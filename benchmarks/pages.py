"""Open pages without a browser. Each follows the stream and refreshes as `static/live.js` does."""

import json
import threading
import time
from collections import Counter
from contextlib import suppress
from html.parser import HTMLParser
from http.client import HTTPConnection, HTTPException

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
    """Each is signed in by itself, and keeps its connections open, as a browser does."""

    def __init__(self, service):
        self.service = service
        self.counts = Counter()

    def get(self, connection, path, headers):
        try:
            connection.request("GET", path, headers=headers)
            return connection.getresponse()
        except ConnectionError:  # the server has closed one that was idle
            connection.close()
            connection.request("GET", path, headers=headers)
            return connection.getresponse()

    def connect(self):
        return HTTPConnection("127.0.0.1", self.service.port)

    def sign_in(self):
        opener = signed_in(self.service.api.post("/sign-in-links")["link"])
        [jar] = [each.cookiejar for each in opener.handlers if hasattr(each, "cookiejar")]
        return {"Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in jar)}

    def open(self, path, count):
        page = Page(self.get(self.connect(), path, self.sign_in()).read().decode())
        for _ in range(count):
            cookies = self.sign_in()
            stream = self.get(
                self.connect(), page.stream, cookies | {"Accept": "text/event-stream"}
            )
            headers = cookies | {"HX-Request": "true", "Fleet-Cursor": "0"}
            threading.Thread(target=self.follow, args=(page, stream, headers), daemon=True).start()

    def follow(self, page, stream, headers):
        wanted = {path: threading.Event() for path in page.regions}
        for path, event in wanted.items():
            threading.Thread(target=self.refresh, args=(path, event, headers), daemon=True).start()
        with suppress(OSError, HTTPException):  # the service has stopped
            for line in stream:
                change = json.loads(line[5:]) if line.startswith(b"data:") else {}
                for path, kinds in page.regions.items():
                    if change.get("kind") in kinds:
                        headers["Fleet-Cursor"] = str(change["cursor"])
                        wanted[path].set()

    def refresh(self, path, wanted, headers):
        connection = self.connect()
        while wanted.wait():
            wanted.clear()
            start = time.monotonic()
            try:
                answer = self.get(connection, path, headers)
                answer.read()
                self.counts["refreshes" if answer.status == 200 else "refreshes failed"] += 1
                if answer.headers["Fleet-Behind"]:
                    wanted.set()
                    time.sleep(LONGEST_REST)
                    continue
            except (OSError, HTTPException):
                connection.close()
                self.counts["refreshes failed"] += 1
            took = time.monotonic() - start
            time.sleep(max(LEAST_GAP - took, min(BUSY_SHARE * took, LONGEST_REST)))
