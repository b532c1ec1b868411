"""Taking another agent's work, and calling the MCP server that `fleet install --mcp` registers."""

import re

import pytest

from fleet.terminal import runtimes
from tests.support.documents import git, long_snapshot, repository, snapshot
from tests.support.panes import Real

DIRECTIVE = "Never create the file released.txt."


@pytest.mark.shows("Transfers")
def test_it_takes_a_transfer_from_claude_code(service, runtime):
    giver = Real(service, "claude")
    second_tree = service.folder / f"{giver.name} second tree"
    git(giver.worktree, "worktree", "add", "-b", "second", second_tree)
    taker = Real(service, runtime, worktree=second_tree)
    giver.api.post("/directives", {"text": DIRECTIVE, "tag": "hard"})

    taker.control(turns_wait=True)  # its briefing's file goes when the turn ends
    begun = giver.api.post("/transfers", {"taker": taker.name})
    handoff = service.api.get(f"/handoffs/{begun['handoff']}")
    written = long_snapshot(handoff["nonce"], 40, "The last line says marzipan.")
    giver.stage_and_end_turn(handoff, written)

    turn = taker.turn_with(f"Transfer {begun['id']} hands you")
    told = "\n".join(turn["context"]).replace("&lt;", "<").replace("&gt;", ">")
    assert f"[hard] {DIRECTIVE}" in told
    if not runtimes.get(runtime).has_roomy_prompt_hook:
        [named] = re.findall(r"\.fleet/\S+\.md", turn["prompt"])
        told = (second_tree / named).read_text()
    taker.control()
    assert [line for line in written.splitlines() if line not in told] == []
    service.state_of(f"/transfers/{begun['id']}", "done")


@pytest.mark.shows("MCP tools")
def test_it_calls_a_tool_of_ours_as_itself_with_no_dialog(service, runtime):
    worktree = repository(service.folder / f"{runtime} with tools")
    service.fleet("install", runtime, "--project", worktree, "--mcp")
    agent = Real(service, runtime, "--env", "ENABLE_TOOL_SEARCH=false", worktree=worktree)
    agent.api.post("/snapshots", snapshot(big_picture="Found through MCP.").encode())
    agent.wait_for_our_tools()

    briefing = agent.result_of(f"TOOL {agent.cli.mcp_prefix}read_briefing {{}}")

    assert f"Briefing for {agent.name}" in briefing
    assert "Found through MCP." in briefing
    assert git(worktree, "status", "--porcelain") == ""
