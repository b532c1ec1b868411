"""Runs the command lines that the released `fleet install` wrote, as a runtime would."""

import json
import shlex
import subprocess

from tests.support import LAB
from tests.support.documents import snapshot
from tests.support.panes import Agent

RUNTIMES = ("claude", "codex", "gemini", "stand-in")
DIRECTIVE = "Never deploy on Friday."
PAYLOADS = {
    "SessionStart": "SessionStart-clear",
    "PostCompact": "PostCompact-manual",
    "PreCompress": "PreCompress-auto",
    "SessionEnd": "SessionEnd-clear",
    "AfterTool": "BeforeTool",
    "status": "statusLine",
}


def installed(service, runtime):
    """The command lines, with blanks for the program and for the state folder."""
    settings = json.loads(service.fleet("install", runtime, "--print"))
    groups = [group for groups in settings["hooks"].values() for group in groups]
    lines = [handler["command"] for group in groups for handler in group["hooks"]]
    if "statusLine" in settings:
        lines.append(settings["statusLine"]["command"])
    ours = shlex.join([service.program, "hook", str(service.home)])
    return [line.replace(ours, "{fleet} hook {home}") for line in lines]


def payload_for(line):
    runtime, hook = line.split()[3:5]
    recorded = LAB / "hooks" / runtime.replace("stand-in", "claude")
    payload = json.loads((recorded / f"{PAYLOADS.get(hook, hook)}.json").read_text())
    if "tool_input" in payload:
        payload["tool_input"] = {"command": "make deploy"}
    return json.dumps(payload)


def gist(output):
    """An answer without its wording, which is free to change."""
    if isinstance(output, dict):
        return {key: gist(value) for key, value in output.items()}
    if output.startswith("{"):
        return gist(json.loads(output))
    if DIRECTIVE in output:
        return "(quotes the directive)"
    if "Briefing for" in output:
        return "(a part of the briefing)"
    return output.strip()


def answers(service, runtime, lines):
    """For an agent that has a snapshot, and a gate on deploying."""
    agent = Agent(service, runtime)
    agent.api.post("/snapshots", snapshot().encode())
    directive = agent.api.post("/directives", {"text": DIRECTIVE, "tag": "hard"})
    service.api.post(f"/directives/{directive['id']}/gates", {"pattern": "deploy"})
    blanks = {"fleet": shlex.quote(service.program), "home": shlex.quote(str(service.home))}
    found = {}
    for line in lines:
        done = subprocess.run(
            line.format(**blanks),
            shell=True,
            input=payload_for(line),
            env=service.env | {"FLEET_TOKEN": agent.token},
            cwd=agent.worktree,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, ""), line
        found[line] = gist(done.stdout)
    return found
