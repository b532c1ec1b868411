"""The product as strangers get it: the wheel, MCP, and the commands in the docs."""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, StdioServerParameters

from fleet import version
from fleet.client import parser
from tests.support import ROOT
from tests.support.documents import repository, snapshot
from tests.support.installation import build_wheel
from tests.support.panes import Agent
from tests.support.service import Service

DOCS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SETTINGS_FILES = ("fleet/config/settings.py", "fleet/environment.py")


def test_the_wheel_runs_the_main_job_outside_the_checkout_in_a_path_with_spaces(tmp_path):
    place = tmp_path / "my tools"
    subprocess.run([sys.executable, "-m", "venv", place], check=True)
    pip = [place / "bin/python", "-m", "pip"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", build_wheel(tmp_path)], check=True)
    [packages] = place.glob("lib/*/site-packages")
    # Tests have no network, so the dependencies are borrowed. The checkout is not on that path.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    env = {"PATH": f"{place}/bin:{os.environ['PATH']}", "FLEET_HOME": tmp_path / "my state"}
    service = Service(program=str(place / "bin/fleet"), **env)
    service.home = env["FLEET_HOME"]
    with service:
        tree = repository(tmp_path / "my shop")
        socket = service.folder / "my tmux"
        service.sockets.add(socket)
        where = ["--worktree", tree, "--socket", socket]
        service.fleet("launch", "first", "--runtime", "stand-in", *where)
        service.handoff_is(service.fleet("handoff", "request", "first", "--json"), "done")
        assert service.api.get("/agents/first")["turn_ended_at"]
        assert str(place) in (tree / ".stand-in/skills/fleet-compact/SKILL.md").read_text()
        page = urllib.request.urlopen(f"{service.url}/sign-in/").read().decode()
        for asset in re.findall(r'"(/static/[^"]+)"', page):
            assert urllib.request.urlopen(service.url + asset).read()
        assert service.fleet("--version").startswith(f"fleet {version.SERIES}.")


def test_the_official_mcp_client_runs_a_whole_handoff_within_its_role(service):
    agent = Agent(service, "manual")

    async def session(token, run):
        server = StdioServerParameters(
            command=service.program, args=["mcp"], env=service.env | {"FLEET_TOKEN": token}
        )
        async with Client(server) as client:
            await run(client.call_tool)

    async def as_agent(call):
        begun = (await call("begin_handoff", {"action": "clear"})).structured_content
        refused = await call("submit_handoff", {"id": begun["id"], "snapshot": snapshot()})
        assert refused.is_error
        assert "nonce-missing" in refused.content[0].text
        text = snapshot(begun["nonce"], big_picture="Sent as a tool call.")
        submitted = await call("submit_handoff", {"id": begun["id"], "snapshot": text})
        assert submitted.structured_content["state"] == "done"
        assert "Sent as a tool call." in (await call("read_briefing", {})).content[0].text
        assert (await call("search_archive", {"query": "tool call"})).structured_content["items"]
        assert (await call("read_briefing", {"agent": Agent(service, "manual").name})).is_error

    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, session(agent.token, as_agent)).result()


def test_completion_is_a_script_that_bash_accepts(fleet):
    script = fleet("completion", "bash")
    assert "handoff" in script
    assert subprocess.run([shutil.which("bash"), "-n"], input=script, text=True).returncode == 0


def names_a_command_or_group(quoted):
    words = quoted.split()
    known = [name.split() for name in parser.COMMANDS] + [["hook"]]
    return any(words[: len(name)] == name[: len(words)] for name in known)


@pytest.mark.parametrize("doc", DOCS, ids=lambda path: str(path.relative_to(ROOT)))
def test_the_commands_and_links_in_a_doc_are_true(doc):
    text = doc.read_text()
    command_line = parser.build()
    for line in re.findall(r"(?m)^(?:\$ )?(?:[A-Z_]+=\S+ )?fleet (.+)$", text):
        before_redirection = re.split(r" [>|] ", line)[0]
        words, _ = parser.split_off_passed_on(shlex.split(before_redirection, comments=True))
        assert not words or "run" in command_line.parse_args(words)
    for quoted in re.findall(r"`fleet ([a-z][^`]*)`", text):
        assert names_a_command_or_group(quoted), quoted
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = doc.parent / path if path else doc
        assert target.exists(), path
        assert not heading or heading in headings_of(target), f"{path}#{heading}"


def headings_of(doc):
    titles = re.findall(r"(?m)^#+ (.+)", doc.read_text())
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_reference_is_what_the_code_gives_and_names_every_setting():
    reference = (ROOT / "docs/reference/commands.md").read_text()
    subprocess.run([sys.executable, ROOT / "scripts/write_reference.py", "--check"], check=True)
    source = "".join((ROOT / name).read_text() for name in SETTINGS_FILES)
    for setting in re.findall(r'(?:= setting|number|url)\("(\w+)"', source):
        assert setting in reference or setting == "FLEET_BACKUP_FILE"


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, which Debian 12 has, matches those wrongly. An atomic group is safe."""
    possessive_group = re.compile(r"\)([*+?]|\{+[\d,]+\}+)\+")
    sources = [
        path for app in ("fleet", "handoffs", "adepts") for path in ROOT.glob(f"{app}/**/*.py")
    ]
    assert [path for path in sources if possessive_group.search(path.read_text())] == []
