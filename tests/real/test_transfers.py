"""Work goes from one real CLI to another and back, judged by what their mock models received."""

import time

import pytest

from fleet.home import fleet_program
from tests.support import until
from tests.support.documents import commit, git, snapshot
from tests.support.panes import Real

TASK = "Round «prix_ttc» to whole cents, and leave the invoices alone."
DIRECTIVE = "Never create the file released.txt."
BIG_PICTURE = "Prices round now; the refunds are next."
LIMIT_SECONDS = 5
LONGEST_OWN_WAIT = 100  # Claude Code goes on 30 to 90 s after a reset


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


def subscriber_at_work(service):
    claude = Real(service, "claude", "--subscriber")
    claude.say(TASK)
    claude.idle()
    return claude


def do_some_work(claude):
    commit(claude.worktree, "rounding.py", "CENTS = 2\n", "Round to cents")
    (claude.worktree / "rounding.py").write_text("CENTS = 2  # half to even\n")
    (claude.worktree / "refunds.py").write_text("NEXT = 'refunds'\n")


def sees_the_work(codex):
    codex.idle()
    seen = codex.result_of(codex.cli.run("git log -1 --format=%s; cat rounding.py refunds.py"))
    return all(words in seen for words in ("Round to cents", "half to even", "NEXT = 'refunds'"))


def test_a_new_codex_carries_on_in_the_worktree_of_a_subscriber_at_a_weekly_limit(service):
    claude = subscriber_at_work(service)
    do_some_work(claude)
    codex = Real(service, "codex", worktree=claude.worktree, bind=False)  # for its home and mock
    claude.allow_restart(codex.lab, "codex")
    service.fleet("recovery", "auto", "--agent", claude.name, "--fallback-runtime", "codex")

    claude.meet_limit(3 * 86400, "seven_day")
    [transfer] = until(lambda: service.api.get("/transfers", agent=claude.name)["items"], 60)
    told = read_by_model(codex, transfer["id"])
    assert TASK in told
    assert "That is your worktree too." in told
    service.state_of(f"/transfers/{transfer['id']}", "done")
    codex.name, codex.socket = transfer["taker"], claude.socket
    codex.refresh_pane()
    assert codex.name == f"{claude.name}-codex"
    assert sees_the_work(codex)
    assert claude.reading().state == "ready"
    assert "What do you want to do?" not in claude.screen()


@pytest.mark.nightly
def test_codex_fetches_a_subscribers_work_and_the_giver_does_nothing_at_the_reset(service):
    claude = subscriber_at_work(service)
    second_tree = service.folder / f"{claude.name} second tree"
    git(claude.worktree, "worktree", "add", "-b", "second", second_tree)
    codex = Real(service, "codex", worktree=second_tree)
    do_some_work(claude)
    before = git(claude.worktree, "status", "-b", "--porcelain=v2")
    fallback = ["--fallback", codex.name, "--fallback-after", "0"]
    service.fleet("recovery", "auto", "--agent", claude.name, *fallback)

    claude.meet_limit(30, "seven_day")  # so near that Claude Code would go on by itself
    reset = claude.turn_with("LIMIT")["time"] + 31
    [transfer] = until(lambda: service.api.get("/transfers", agent=claude.name)["items"], 60)
    assert f"`fleet transfers fetch {transfer['id']}`" in read_by_model(codex, transfer["id"])
    codex.idle()
    said = codex.result_of(codex.cli.run(f"{fleet_program()} transfers fetch {transfer['id']}"))
    assert "1 commit and 2 uncommitted files came" in said
    assert sees_the_work(codex)
    assert git(claude.worktree, "status", "-b", "--porcelain=v2") == before

    until(lambda: time.time() > reset + LONGEST_OWN_WAIT, 200)
    assert [each for each in claude.requests() if each["time"] > reset] == []
