"""Adepts' knowledge reaches the model behind a real CLI, which keeps it up with no dialog."""

import json
import re
import secrets

import pytest

from tests.support.clis import CLIS, as_options
from tests.support.documents import commit, git
from tests.support.domains import on_a_branch, shop_with_domains
from tests.support.panes import Real

PAY = "src/billing/pay.py"
MAY_EDIT = {"claude": "--permission-mode=acceptEdits", "codex": "--sandbox=workspace-write"}


@pytest.fixture
def main(service):
    return shop_with_domains(service.folder / f"main-{secrets.token_hex(3)}")


def after(agent, prompt):
    """What the model is given once its call has returned. A dialog would stop that."""
    told = agent.result_of(prompt)
    agent.idle()
    return told


def creating(agent, name):
    if agent.runtime == "codex":
        patch = f"*** Begin Patch\n*** Add File: {name}\n+cents = 100\n*** End Patch"
        return agent.cli.run(f"apply_patch <<'END'\n{patch}\nEND")
    return f"TOOL Write {json.dumps({'file_path': str(agent.worktree / name), 'content': '1'})}"


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_a_task_is_told_of_its_domain_and_leaves_notes_for_the_next_agent(service, main, runtime):
    tree = on_a_branch(main, "refunds")
    agent = Real(service, runtime, f"--arg={MAY_EDIT[runtime]}", worktree=tree)
    after(agent, f"Add refunds to the shop. {creating(agent, 'src/billing/refund.py')}")
    after(agent, creating(agent, "src/billing/cents.py"))
    after(agent, agent.cli.run(f"{service.program} task done 'Added refunds.'"))
    context = "\n".join(agent.requests("tool_result")[-1]["context"])
    assert context.count("belongs to the adept domain **billing**") == 1

    [command] = re.findall(r"by itself on one line: `([^`]+)`", context)
    assert "in flight on refunds" in after(agent, agent.cli.run(command))
    notes = (tree / "docs/workpad/adepts/billing/handoff.md").read_text()
    assert "## In flight\n\n- Branch `refunds`: where that leaves it" in notes

    git(tree, "add", "src", "docs")
    git(tree, "commit", "-m", "Add refunds")
    git(main, "merge", "refunds")
    commit(main, PAY, "rounded")
    later = Real(service, runtime, worktree=on_a_branch(main, "rates"))
    later.say("/clear", force=True)  # it was bound too late to be briefed at its start
    later.shows("ready")
    later.say("hello")
    briefing = "\n".join(later.turn_with("hello")["context"])
    assert re.search(r"\*\*billing\*\*.* drifted since \w+: 2 commits, 3 files", briefing)
    assert re.search(r"\*\*tax\*\*.* no drift since", briefing)


@pytest.mark.nightly
@pytest.mark.parametrize("runtime", ["gemini", "opencode", "copilot"])
def test_the_other_runtimes_are_told_too(service, main, runtime):
    options = as_options(CLIS[runtime].allowing_commands)
    agent = Real(service, runtime, *options, worktree=on_a_branch(main, "refunds"))
    after(agent, agent.cli.run(f"cat {PAY}"))
    assert "**billing**, which" in "\n".join(agent.requests("tool_result")[-1]["context"])
