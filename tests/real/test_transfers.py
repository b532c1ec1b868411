"""Work goes from one real CLI to another and back, judged by what their mock models received."""

import time

from tests.support import until
from tests.support.documents import git, snapshot
from tests.support.panes import Real

TASK = "Round «prix_ttc» to whole cents, and leave the invoices alone."
DIRECTIVE = "Never create the file released.txt."
BIG_PICTURE = "Prices round now; the refunds are next."
LIMIT_SECONDS = 5


def read_by_model(agent, number):
    turn = agent.turn_with(f"Transfer {number} hands you")
    return "\n".join([*turn["context"], turn["prompt"]])


def test_codex_carries_on_when_claude_is_limited_and_hands_the_work_back(service):
    claude = Real(service, "claude")
    second_tree = service.folder / f"{claude.name} second tree"
    git(claude.worktree, "worktree", "add", "-b", "second", second_tree)
    codex = Real(service, "codex", worktree=second_tree)
    api = service.api
    directive = api.post("/directives", {"agent": claude.name, "text": DIRECTIVE, "tag": "hard"})
    api.post(f"/directives/{directive['id']}/gates", {"pattern": "touch released.txt"})
    fallback = ["--fallback", codex.name, "--fallback-after", "0"]
    service.fleet("recovery", "auto", "--agent", claude.name, *fallback)

    claude.say(TASK)
    claude.idle()
    (claude.worktree / "rounding.py").write_text("CENTS = 2\n")
    claude.type(f"LIMIT {LIMIT_SECONDS}")
    [there] = until(lambda: api.get("/transfers", agent=claude.name)["items"], 60, claude.screen)
    told = read_by_model(codex, there["id"])
    for words in (TASK, f"[hard] {DIRECTIVE}", "rounding.py", "A usage limit had stopped it"):
        assert words in told
    service.state_of(f"/transfers/{there['id']}", "done")

    codex.idle()
    codex.type("RUN touch released.txt")
    [result] = until(lambda: codex.requests("tool_result"), 60, codex.screen)
    assert DIRECTIVE in "\n".join(result["new"])
    assert not (second_tree / "released.txt").exists()
    assert not any(prompt.startswith("[fleet]") for prompt in claude.prompts())

    # A limit that still held would send the work straight back to the fallback.
    limit_ends = claude.turn_with("LIMIT")["time"] + LIMIT_SECONDS + 1
    until(lambda: time.time() > limit_ends)
    codex.idle()
    begun = codex.api.post("/transfers", {"taker": claude.name, "note": "The refunds are yours."})
    handoff = api.get(f"/handoffs/{begun['handoff']}")
    written = snapshot(handoff["nonce"], big_picture=BIG_PICTURE)
    codex.stage_and_end_turn(handoff, written)
    told = read_by_model(claude, begun["id"])
    for words in (TASK, BIG_PICTURE, f"written by {codex.name}", "The refunds are yours."):
        assert words in told
    service.state_of(f"/transfers/{begun['id']}", "done")
    assert sum("hands you" in prompt for prompt in [*claude.prompts(), *codex.prompts()]) == 2
    assert not any("snapshot-nonce" in prompt for prompt in codex.prompts())

    codex.idle()
    codex.type("Where are we?")
    context = "\n".join(codex.turn_with("Where are we?")["context"])
    assert f"took your work to the agent {claude.name}" in context
