"""Calls to the API. Every refusal and every failure to connect is a Problem."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from fleet.client.retrying import Unanswered, post_once
from fleet.errors import Problem

if TYPE_CHECKING:
    from http.client import HTTPConnection, HTTPResponse

    from fleet.client.identity import Credential

Json = dict[str, Any]
HOOK_EVENTS = "/events"  # an agent is waiting, so it gets one try, and no reply is stored
PATIENCE = 3  # a POST is given this many timeouts in all
QUERY_BYTES = 1200  # within what servers and proxies allow, and at most 200 values
GATEWAY_ERRORS = (502, 503, 504)
UNDER_A_RUNTIME = "Fleet-Under-A-Runtime"


class Api:
    def __init__(self, url: str = "", token: str = "", timeout: float = 60) -> None:
        self.headers: dict[str, str] = {}
        if not token:
            credential = own_credential()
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

        return post_once(attempt, path, (target, body), PATIENCE * self.timeout)

    def target(self, path: str, query: Json) -> str:
        from urllib.parse import quote, urlencode

        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"/api/v1{quote(path)}?{urlencode(given, doseq=True)}".rstrip("?")

    def exchange(
        self, method: str, target: str, body: bytes | None, headers: dict[str, str]
    ) -> bytes:
        """One request and its answer."""
        with self.responding(method, target, body, headers) as response:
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
        from http.client import HTTPException
        from urllib.parse import urlsplit

        try:
            connection = self.connect()
        except (OSError, ValueError, HTTPException) as error:
            raise Problem("no-server", self.silence(error), 503) from error
        with closing(connection):
            try:
                send(connection, method, urlsplit(self.url).path + target, body, headers)
                response = connection.getresponse()
                if response.status >= 300:
                    raise self.refusal(response, response.read())
                yield response
            except ValueError as error:  # it would quote the token
                detail = f"{self.url} or the token holds a character that HTTP does not allow."
                raise Problem("bad-credential", detail) from error
            except (OSError, HTTPException) as error:
                raise Unanswered("no-server", self.silence(error), 503) from error

    def connect(self) -> "HTTPConnection":
        import http.client
        from urllib.parse import urlsplit

        url = urlsplit(self.url)
        connection: HTTPConnection
        if url.scheme == "https":
            connection = http.client.HTTPSConnection(url.netloc, timeout=self.timeout)
        elif url.scheme == "http":
            connection = http.client.HTTPConnection(url.netloc, timeout=self.timeout)
        else:
            raise Problem("bad-environment", "FLEET_URL must be a URL that begins with http://.")
        connection.connect()
        return connection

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
    from urllib.parse import urlencode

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


def send(
    connection: "HTTPConnection",
    method: str,
    target: str,
    body: bytes | None,
    headers: dict[str, str],
) -> None:
    try:
        connection.request(method, target, body, headers)
    except ConnectionError:
        pass  # a server that refuses a large body stops reading it, but has answered
    except (TimeoutError, KeyboardInterrupt):
        reset_on_close(connection)
        raise


def reset_on_close(connection: "HTTPConnection") -> None:
    """After an orderly close, the server would take the part that it got for the whole body."""
    import socket
    import struct

    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def own_credential() -> "Credential":
    from fleet.client.identity import of_anyone

    return of_anyone()
