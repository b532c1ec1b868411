"""`fleet mcp`: the API as MCP tools. The caller's token decides what each may do."""

from typing import Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from fleet.client.http import Api, Json
from fleet.client.retrying import OutcomeUnknown
from fleet.errors import Problem
from handoffs.actions import ActionName

CALL_AGAIN = (
    "The server gave no answer, so this may or may not have been done. "
    "To find out, call this tool again with the same arguments. It will not be done twice."
)
server = MCPServer(
    "fleet", instructions="Hand off before your context runs out; look up past work."
)


def call(method: Literal["get", "post"], *arguments: Any, **query: Any) -> Json:
    try:
        answer: Json = getattr(Api(), method)(*arguments, **query)
    except OutcomeUnknown as problem:
        raise ToolError(f"{CALL_AGAIN} ({problem.code})") from problem
    except Problem as problem:
        raise ToolError(f"{problem.detail} ({problem.code})") from problem
    return answer


def own_workpad(workpad: int | None) -> int:
    if workpad is not None:
        return workpad
    known = call("get", "/workpads")["items"]
    if not known:
        raise ToolError("No workpad is known for this repository. Run `fleet adepts init`.")
    return int(known[0]["id"])


@server.tool()
def begin_handoff(
    action: ActionName = "compact",
    form: Literal["standard", "extended"] = "standard",
) -> Json:
    """Begin your handoff. Returns its id, a nonce, and the form to fill in."""
    return call("post", "/handoffs", {"action": action, "form": form})


@server.tool()
def submit_handoff(id: int, snapshot: str) -> Json:
    """Submit the snapshot as Markdown, with its nonce comment. Then end your turn."""
    return call("post", f"/handoffs/{id}/snapshot", snapshot.encode())


@server.tool()
def read_briefing(agent: str = "") -> str:
    """Your briefing: what changed, your directives, your last snapshot and your open work."""
    return str(call("get", "/briefing", agent=agent)["text"])


@server.tool()
def search_archive(query: str, agent: str = "") -> Json:
    """Search past snapshots and lessons. Put a phrase in double quotes."""
    return call("get", "/snapshots", q=query, agent=agent, limit=20)


@server.tool()
def recall(words: str = "", entry: int = 0, page: int = 1) -> str:
    """Search what was said and done in your own earlier sessions. Every word must match.

    With no words, it lists what people asked. With an entry's id, it returns that entry whole.
    """
    return str(call("get", "/recall", q=words, entry=entry, page=page)["text"])


@server.tool()
def read_snapshot(id: int) -> Json:
    """One archived snapshot, by section."""
    return call("get", f"/snapshots/{id}")


@server.tool()
def create_spool(draft: str, resolve: list[str] | None = None, agent: str = "") -> Json:
    """Save a spool from a Markdown draft. If it is refused with a list, resolve all of it."""
    return call("post", "/spools", {"draft": draft, "resolve": resolve or [], "agent": agent})


@server.tool()
def list_spools() -> Json:
    """The spools that can be resumed."""
    return call("get", "/spools")


@server.tool()
def resume_spool(id: str, keep: bool = False, anyway: bool = False, agent: str = "") -> str:
    """Read a spool with what changed since. This uses it up, unless you keep it."""
    body = {"keep": keep, "anyway": anyway, "agent": agent}
    return str(call("post", f"/spools/{id}/resume", body)["text"])


@server.tool()
def roster(recent: int = 0, workpad: int | None = None) -> str:
    """The adept domains of your repository, one line each."""
    return str(call("get", f"/workpads/{own_workpad(workpad)}/roster", recent=recent)["text"])


@server.tool()
def who_knows(paths: list[str], workpad: int | None = None) -> Json:
    """The adept domain that covers each path, given from the top of the repository."""
    return call("get", f"/workpads/{own_workpad(workpad)}/who", path=paths)
