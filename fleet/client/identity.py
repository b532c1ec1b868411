"""Who this process speaks as. The current directory never decides."""

import json
import os
from typing import NamedTuple

from fleet.errors import Problem
from fleet.home import home
from fleet.terminal import local
from fleet.terminal.lineage import ancestors


class Credential(NamedTuple):
    url: str
    token: str
    # Known only from a binding's identity file
    agent: str = ""
    worktree: str = ""
    hook_seconds: float = 0.65


def stored() -> dict[str, str]:
    path = home() / "client.json"
    return json.loads(path.read_text()) if path.exists() else {}


def server_url() -> str:
    return os.environ.get("FLEET_URL") or stored().get("url", "")


def bound_agent() -> Credential | None:
    """The identity of the bound runtime that this process runs under."""
    for key, _ in ancestors():
        if (path := local.identity_file(key)).exists():
            return Credential(**json.loads(path.read_text()))
    return None


def of_agent() -> Credential | None:
    """A binding comes first: an adopted agent may have inherited its operator's FLEET_TOKEN."""
    token = os.environ.get("FLEET_TOKEN", "").strip()
    return bound_agent() or (Credential(server_url(), token) if token else None)


def of_anyone() -> Credential:
    found = of_agent()
    # The stored token is for the stored server, and goes to no other.
    if not found and same_server(server_url(), stored().get("url", "")):
        found = Credential(server_url(), stored().get("token", ""))
    if not found or not (found.url and found.token):
        detail = "No server is known. Run `fleet up`, or set FLEET_URL and FLEET_TOKEN."
        raise Problem("no-credential", detail)
    return found


def same_server(one: str, other: str) -> bool:
    return len({url.rstrip("/").replace("//localhost", "//127.0.0.1") for url in (one, other)}) == 1
