"""Who this process speaks as. The current directory never decides."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleet.errors import Problem
from fleet.home import home, setting
from fleet.hooks import host_files
from fleet.terminal import runtimes, surroundings
from fleet.terminal.command_lines import is_shell
from fleet.terminal.lineage import Ancestor, ancestors, key_of

HOME_VARIABLES = ("FLEET_HOME", "XDG_DATA_HOME")
STORED = ("url", "token")


class Credential(NamedTuple):
    url: str
    token: str
    # Known only from a binding's identity file
    agent: str = ""
    worktree: str = ""
    pane: str = ""
    conversation: str = ""
    is_under_a_runtime: bool = False  # so the server must not take it for the operator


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
    return setting("FLEET_URL") or stored().get("url", "")


def read_identity(path: Path) -> Credential | None:
    try:
        fields = json.loads(path.read_bytes())
        return Credential(**{name: fields[name] for name in fields.keys() & Credential._fields})
    except FileNotFoundError:
        return None
    except (ValueError, TypeError) as error:
        detail = f"{path} is damaged. Delete it, and bind its agent again with `fleet adopt`."
        raise Problem("credential-damaged", detail) from error


def identity_files() -> list[Path]:
    return list((home() / "identities").glob("*.json"))


def lineage() -> list[Ancestor]:
    """The ancestors. A conversation in a shared server stands under its pane's process instead."""
    found = ancestors()
    for position, (_, argv) in enumerate(found):
        for runtime in runtimes.built_in():
            if runtime.is_shared_server(argv):
                below = found[:position]
                while below and not is_shell(below[-1][1]):  # the server's own processes
                    below.pop()
                owners = filter(None, map(key_of, runtime.panes_showing(os.environ)))
                return [*below, *((key, [runtime.program]) for key in owners)]
    return found


def bound_agent() -> Credential | None:
    """The identity of the bound runtime that this process runs under."""
    for key, _ in lineage():
        identity = read_identity(host_files.identity_file(key))
        if identity:
            return identity
    return None


def by_token() -> Credential | None:
    token = os.environ.get("FLEET_TOKEN", "").strip()
    return Credential(server_url(), token) if token else None


def of_anyone() -> Credential:
    """A binding comes first: an adopted agent may have inherited its operator's FLEET_TOKEN."""
    take_back_variables()
    found = bound_agent() or of_unbound_process()
    if not found or not (found.url and found.token):
        detail = "No server is known. Run `fleet up`, or set FLEET_URL and FLEET_TOKEN."
        raise Problem("no-credential", detail)
    return found


def of_unbound_process() -> Credential | None:
    """A program under an agent's runtime is never the operator, and neither is one that may be."""
    is_sandboxed = bool(identity_files()) and surroundings.hides_ancestors(ancestors())
    agent = agent_outside_sandbox() if is_sandboxed else None
    if agent:
        return agent
    is_under_a_runtime = runs_under_a_runtime()
    given = by_token()
    if given:
        return given._replace(is_under_a_runtime=is_under_a_runtime)
    if is_under_a_runtime or is_sandboxed:
        detail = (
            "This runs in a sandbox, or under a coding agent that is not in the fleet, so the "
            "operator's token is not used. Run it in your own terminal, take the agent on with "
            "`fleet adopt`, or give it the FLEET_TOKEN of an agent or a coordinator."
        )
        raise Problem("identity-hidden", detail)
    # The stored token is for the stored server, and goes to no other.
    urls = (server_url(), stored().get("url", ""))
    wanted, own = (url.rstrip("/").replace("//localhost", "//127.0.0.1") for url in urls)
    return Credential(server_url(), stored().get("token", "")) if wanted == own else None


def runs_under_a_runtime() -> bool:
    if runtime_above():
        return True
    # Its variables outlast a link of another name, `nohup` and a sandbox. A tmux only inherits them.
    names = [name for runtime in runtimes.every() for name in runtime.session_variables]
    present = [name for name in names if os.environ.get(name)]
    of_tmux = variables_of(surroundings.own_server_pid()) if present else {}
    return any(of_tmux.get(name) != os.environ[name] for name in present)


def is_a_person() -> bool:
    return not bound_agent() and not runs_under_a_runtime()


def require_a_person() -> None:
    """For a command that changes this host with no server to ask who calls."""
    if not is_a_person():
        detail = "This runs under a coding agent, which may not do that. Use your own terminal."
        raise Problem("forbidden", detail, 403)


def runtime_above() -> str:
    """The key of the nearest one's process."""
    every = runtimes.every()
    return next((key for key, argv in ancestors() if any(each.runs(argv) for each in every)), "")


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


def take_back_variables() -> None:
    """A runtime may start an MCP server with hardly any variables."""
    if "TMUX" in os.environ or "FLEET_TOKEN" in os.environ or "FLEET_HOME" in os.environ:
        return
    theirs = variables_of(runtime_above().partition("-")[0])
    for name in (*HOME_VARIABLES, "FLEET_URL", "FLEET_TOKEN"):
        if name in theirs:
            os.environ.setdefault(name, theirs[name])


def variables_of(pid: str) -> dict[str, str]:
    if not pid.isdecimal():
        return {}
    import psutil

    with suppress(psutil.Error, SystemError):
        return psutil.Process(int(pid)).environ()
    return {}
