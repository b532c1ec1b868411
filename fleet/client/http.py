"""Calls to the API, by `http.client`. Every refusal and every failure to connect is a Problem.

A POST whose answer is lost is repeated under one `Idempotency-Key`, so that it acts once.
"""

import json
import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode, urlsplit

from fleet.client import progress
from fleet.errors import Problem

if TYPE_CHECKING:
    from http.client import HTTPResponse


Json = dict[str, Any]
HOOK_EVENTS = "/events"  # an agent is waiting, so it gets one try, and no reply is stored
PATIENCE = 3  # a POST is given this many timeouts in all
QUERY_BYTES = 1200  # within what servers and proxies allow, and at most 200 values
GATEWAY_ERRORS = (502, 503, 504)
UNDER_A_RUNTIME = "Fleet-Under-A-Runtime"
KEY_VARIABLE = "FLEET_IDEMPOTENCY_KEY"
TRY_LATER = (429, 502, 503, 504)
LISTINGS = {
    "sends": "fleet sends list --all",
    "snapshots": "fleet sessions list",
    "handoffs": "fleet handoff list",
    "spools": "fleet spool list",
    "agents": "fleet agent list",
    "directives": "fleet directive list",
    "todos": "fleet todo list",
}

# By request digest. A process that is asked again, such as the MCP server, takes the key up again.
unsettled_keys: dict[str, str] = {}


class Unanswered(Problem):
    """The request went out, so the server may have acted on it."""


class OutcomeUnknown(Problem):
    def __init__(self, path: str, key: str) -> None:
        listing = LISTINGS.get(path.split("/")[1], "fleet audit")
        detail = (
            "The server gave no answer, so this may or may not have been done. "
            f"To find out: `{listing}`. "
            f"To repeat it safely, put {KEY_VARIABLE}={key} before the same command."
        )
        super().__init__("outcome-unknown", detail, 504, idempotency_key=key)


class Api:
    def __init__(self, url: str = "", token: str = "", timeout: float = 60) -> None:
        self.headers: dict[str, str] = {}
        if not token:
            from fleet.client.identity import of_anyone

            credential = of_anyone()
            url = credential.url
            token = credential.token
            if credential.is_under_a_runtime:
                self.headers[UNDER_A_RUNTIME] = "1"
        self.headers["Authorization"] = f"Bearer {token}"
        self.url = url.rstrip("/")
        self.token = token
        self.timeout = timeout

    def raw(self, path: str, /, **query: Any) -> bytes:
        return self.request("GET", path, None, query)

    def get(self, path: str, /, **query: Any) -> Json:
        return self.record(self.raw(path, **query))

    def post(self, path: str, body: Json | bytes | None = None, /, **query: Any) -> Json:
        return self.record(self.request("POST", path, {} if body is None else body, query))

    def every(self, path: str, /, **query: Any) -> Iterator[Json]:
        page: int | None = 1
        while page:
            found = self.get(path, page=page, limit=500, **query)
            yield from found["items"]
            page = found.get("next_page")

    def all_of(self, path: str, /, **query: Any) -> list[Json]:
        with progress.working("Listing"):
            return list(self.every(path, **query))

    def get_for_each(self, path: str, name: str, values: list[str]) -> Json:
        """A listing with an item for each value, in as many requests as an address has room for."""
        pages = [self.get(path, **{name: batch}) for batch in batches(name, values)]
        return {"items": [item for page in pages for item in page["items"]]}

    def request(self, method: str, path: str, body: Json | bytes | None, query: Json) -> bytes:
        target = self.target(path, query)
        headers = self.headers | {"Content-Type": "text/markdown"}
        if isinstance(body, dict):
            body = json.dumps(body).encode()
            headers["Content-Type"] = "application/json"
        if method != "POST" or path == HOOK_EVENTS:
            return self.exchange(method, target, body, headers)

        def attempt(key: str) -> bytes:
            return self.exchange(method, target, body, headers | {"Idempotency-Key": key})

        return post_once(
            attempt, path, target.encode() + b" " + (body or b""), PATIENCE * self.timeout
        )

    def target(self, path: str, query: Json) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"/api/v1{quote(path)}?{urlencode(given, doseq=True)}".rstrip("?")

    def exchange(
        self, method: str, target: str, body: bytes | None, headers: dict[str, str]
    ) -> bytes:
        """One request and its answer."""
        with (
            progress.working("Waiting for the server"),
            self.responding(method, target, body, headers) as response,
        ):
            return response.read()

    def lines(self, path: str, /, **query: Any) -> Generator[str, None, None]:
        """An answer, as it arrives."""
        with self.responding("GET", self.target(path, query), None, self.headers) as response:
            for line in response:
                yield line.decode()

    @contextmanager
    def responding(
        self, method: str, target: str, body: bytes | None, headers: dict[str, str]
    ) -> Iterator["HTTPResponse"]:
        from http import client  # a hook that needs no server does not pay for it

        scheme = self.url.partition("://")[0].lower()
        if scheme not in ("http", "https"):
            raise Problem("bad-environment", "FLEET_URL must be a URL that begins with http://.")
        kind = client.HTTPSConnection if scheme == "https" else client.HTTPConnection
        try:
            url = urlsplit(self.url)
            connection = kind(url.netloc, timeout=self.timeout)
            connection.connect()
        except (OSError, ValueError, client.HTTPException) as error:
            raise Problem("no-server", self.silence(error), 503) from error
        with closing(connection):
            try:
                with suppress(ConnectionError):  # a server that will not read it all has answered
                    connection.request(method, url.path + target, body, headers)
                response = connection.getresponse()
                if response.status >= 300:
                    raise self.refusal(response, response.read())
                yield response
            except ValueError as error:  # it would quote the token
                detail = f"{self.url} or the token holds a character that HTTP does not allow."
                raise Problem("bad-credential", detail) from error
            except (OSError, client.HTTPException) as error:
                raise Unanswered("no-server", self.silence(error), 503) from error

    def silence(self, error: Exception) -> str:
        return f"The server at {self.url} does not answer ({error}). Is `fleet up` running?"

    def refusal(self, response: "HTTPResponse", content: bytes) -> Problem:
        if response.getheader("Content-Type") == "application/problem+json":
            return Problem.from_json(self.record(content))
        # A proxy that gave up on the server may have passed the request on first.
        kind = Unanswered if response.status in GATEWAY_ERRORS else Problem
        return kind("bad-answer", f"{self.url} answered {response.status} {response.reason}.", 502)

    def record(self, content: bytes) -> Json:
        try:
            answer: Json = json.loads(content)
        except ValueError as error:
            detail = f"{self.url} did not answer with JSON. Is that Fleet Handoffs?"
            raise Problem("bad-answer", detail, 502) from error
        return answer


def batches(name: str, values: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for value in values:
        added = len(urlencode({name: value})) + 1
        if batch and size + added > QUERY_BYTES:
            yield batch
            batch = []
            size = 0
        batch.append(value)
        size += added
    yield batch


def pauses(first: float, longest: float) -> Iterator[float]:
    """The gaps between tries, for all that the client repeats."""
    while True:
        yield first
        first = min(first * 1.5, longest)


def post_once(attempt: Callable[[str], bytes], path: str, request: bytes, patience: float) -> bytes:
    """Call `attempt` with one Idempotency-Key until its outcome is known, or `patience` is up."""
    import hashlib

    digest = hashlib.sha256(request).hexdigest()[:16]
    in_doubt = digest in unsettled_keys
    key = unsettled_keys.pop(digest, "") or os.environ.get(KEY_VARIABLE) or os.urandom(8).hex()
    deadline = time.monotonic() + patience
    try:
        for pause in pauses(0.25, 4):
            try:
                return attempt(f"{key}-{digest}")  # so one key serves a command of several requests
            except Problem as problem:
                # A token may have ended since an earlier attempt, even by that attempt.
                speaks_for_all = problem.status < 500 and problem.status not in (401, 429)
                if isinstance(problem, Unanswered) or problem.code == "in-progress":
                    in_doubt = True
                elif speaks_for_all or not in_doubt:
                    raise
                elif problem.status not in TRY_LATER:
                    break
            if time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(OutcomeUnknown(path, key).detail)
        raise
    unsettled_keys[digest] = key
    raise OutcomeUnknown(path, key)
