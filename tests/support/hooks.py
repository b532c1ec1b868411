"""Firing the hooks that `fleet install` wrote, from inside a stand-in's process."""

import json

from tests.support import until


def command_of(agent, hook):
    settings = json.loads((agent.worktree / ".stand-in/settings.json").read_text())
    return settings["hooks"][hook][0]["hooks"][0]["command"]


def run_inside(agent, command, payload):
    """What the command printed. A hook never fails, and never complains."""
    before = len(agent.events("ran"))
    order = {"command": command, "payload": payload}
    agent.log.with_suffix(".order").write_text(json.dumps(order))
    agent.keys("C-r")
    code, output, complaints = until(lambda: agent.events("ran")[before:], 60)[0]
    assert (code, complaints) == (0, "")
    return output


def fire(agent, hook, **payload):
    """The hook's context or its denial, or "" if it printed nothing."""
    output = run_inside(agent, command_of(agent, hook), json.dumps(payload))
    said = json.loads(output)["hookSpecificOutput"] if output else {}
    return said.get("additionalContext") or said.get("permissionDecisionReason", "")


def run_tool(agent, command):
    return fire(agent, "PreToolUse", tool_name="Bash", tool_input={"command": command})
