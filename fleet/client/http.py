"""Calls to the API. Every refusal and every failure to connect is a Problem."""

import json
from collections.abc import Iterator
from typing import Any

from fleet.errors import Problem

Json = dict[str, Any]


class Api:
    def __init__(self, url: str = "", token: str = "", timeout: float = 60) -> None:
        if not token:
            from fleet.client.identity import of_anyone

            url, token, *_ = of_anyone()
        self.url, self.token, self.timeout = url.rstrip("/"), token, timeout

    def request(self, method: str, path: str, body: Json | bytes | None, query: Json) -> bytes:
        import http.client
        from urllib.parse import quote, urlencode, urlsplit

        given = {name: value for name, value in query.items() if value not in (None, "")}
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "text/markdown"}
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
        try:
            url = urlsplit(self.url)
            connect = (
                http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
            )
            connection = connect(url.netloc, timeout=self.timeout)
            target = f"{url.path}/api/v1{quote(path)}?{urlencode(given, doseq=True)}"
            try:
                connection.request(method, target.rstrip("?"), body, headers)
                response = connection.getresponse()
                content = response.read()
            finally:
                connection.close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            detail = f"The server at {self.url} does not answer ({error}). Is `fleet up` running?"
            raise Problem("no-server", detail, 503) from error
        if response.status < 300:
            return content
        if response.getheader("Content-Type") == "application/problem+json":
            raise Problem.from_json(json.loads(content))
        raise Problem(
            "bad-answer", f"{self.url} answered {response.status} {response.reason}.", 502
        )

    def raw(self, path: str, /, **query: Any) -> bytes:
        return self.request("GET", path, None, query)

    def get(self, path: str, /, **query: Any) -> Json:
        answer: Json = json.loads(self.raw(path, **query))
        return answer

    def post(self, path: str, body: Json | bytes | None = None, /, **query: Any) -> Json:
        answer: Json = json.loads(self.request("POST", path, {} if body is None else body, query))
        return answer

    def every(self, path: str, /, **query: Any) -> Iterator[Json]:
        page: int | None = 1
        while page:
            found = self.get(path, page=page, limit=500, **query)
            yield from found["items"]
            page = found.get("next_page")
