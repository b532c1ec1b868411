"""Who this process speaks as. The current directory never decides."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleet.errors import Problem
from fleet.home import home
from fleet.terminal import local, runtimes, surroundings
from fleet.terminal.lineage import ancestors

HOME_VARIABLES = ("FLEET_HOME", "XDG_DATA_HOME")
STORED = ("url", "token")


class Credential(NamedTuple):
    url: str
    token: str
    # Known only from a binding's identity file
    agent: str = ""
    worktree: str = ""
    hook_seconds: float = 0.65
    pane: str = ""
    conversation: str = ""


def stored() -> dict[str, str]:
    path = home() / "client.json"
    if not path.exists():
        return {}
    with suppress(ValueError):
        match json.loads(path.read_bytes()):
            case dict(fields) if all(isinstance(fields.get(key, ""), str) for key in STORED):
                return fields
    detail = f"{path} is damaged. `fleet up` or `fleet setup` writes it anew."
    raise Problem("credential-damaged", detail)


def server_url() -> str:
    return os.environ.get("FLEET_URL") or stored().get("url", "")


def read_identity(path: Path) -> Credential | None:
    try:
        return Credential(**json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError) as error:
        detail = f"{path} is damaged. Delete it, and bind its agent again with `fleet adopt`."
        raise Problem("credential-damaged", detail) from error


def identity_files() -> list[Path]:
    return list((home() / "identities").glob("*.json"))


def bound_agent() -> Credential | None:
    """The identity of the bound runtime that this process runs under."""
    for key, _ in ancestors():
        identity = read_identity(local.identity_file(key))
        if identity:
            return identity
    return None


def by_token() -> Credential | None:
    token = os.environ.get("FLEET_TOKEN", "").strip()
    return Credential(server_url(), token) if token else None


def of_agent() -> Credential | None:
    """A binding comes first: an adopted agent may have inherited its operator's FLEET_TOKEN."""
    return bound_agent() or by_token()


def of_anyone() -> Credential:
    was_stripped = take_back_variables()
    found = bound_agent()
    if not found:
        found = of_unbound_process(was_stripped)
    if not found or not (found.url and found.token):
        detail = "No server is known. Run `fleet up`, or set FLEET_URL and FLEET_TOKEN."
        raise Problem("no-credential", detail)
    return found


def of_unbound_process(was_stripped: bool) -> Credential | None:
    """It is the operator only if nothing hides that it might be an agent."""
    is_sandboxed = bool(identity_files()) and surroundings.hides_ancestors(ancestors())
    found = agent_outside_sandbox() if is_sandboxed else None
    found = found or by_token()
    if found:
        return found
    if is_sandboxed or was_stripped:
        detail = (
            "This runs in a sandbox or under a runtime that hides whose it is, so the operator's "
            "token is not used. Take the agent on with `fleet adopt`, or give this process "
            "FLEET_HOME and FLEET_TOKEN."
        )
        raise Problem("identity-hidden", detail)
    return of_operator()


def agent_outside_sandbox() -> Credential | None:
    """Runtimes tell their commands the conversation's id. Failing that, tmux tells the pane."""
    paths = sorted(identity_files(), key=lambda path: path.stat().st_mtime, reverse=True)
    newest_first = list(filter(None, map(read_identity, paths)))
    for identity in newest_first:
        if identity.conversation and identity.conversation in os.environ.values():
            return identity
    for identity in newest_first:
        if identity.pane and identity.pane == surroundings.own_pane_key():
            return identity
    return None


def of_operator() -> Credential | None:
    """The stored token is for the stored server, and goes to no other."""
    if not same_server(server_url(), stored().get("url", "")):
        return None
    return Credential(server_url(), stored().get("token", ""))


def take_back_variables() -> bool:
    """A runtime may start an MCP server with hardly any variables. True if one did."""
    if "TMUX" in os.environ or "FLEET_TOKEN" in os.environ or "FLEET_HOME" in os.environ:
        return False
    theirs = variables_of_runtime_above()
    for name in (*HOME_VARIABLES, "FLEET_URL", "FLEET_TOKEN"):
        if name in theirs:
            os.environ.setdefault(name, theirs[name])
    return any(name in theirs for name in ("TMUX", "FLEET_TOKEN", "FLEET_HOME"))


def variables_of_runtime_above() -> dict[str, str]:
    for key, argv in ancestors():
        if any(runtime.runs(argv) for runtime in runtimes.every()):
            import psutil

            with suppress(psutil.Error):
                return psutil.Process(int(key.partition("-")[0])).environ()
    return {}


def same_server(one: str, other: str) -> bool:
    return spelled_plainly(one) == spelled_plainly(other)


def spelled_plainly(url: str) -> str:
    return url.rstrip("/").replace("//localhost", "//127.0.0.1")
