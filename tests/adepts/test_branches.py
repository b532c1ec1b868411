"""Notes beside branches and linked worktrees, and the one command that keeps them."""

import pytest

from tests.support.documents import commit, git


@pytest.fixture
def billing(fleet, shop):
    shop.root.rmdir()
    fleet("adepts", "found", "billing", "--summary", "Bills.", "--covers", "src/billing/")
    return shop


def refresh(fleet, state, *more):
    return fleet("adepts", "refresh", "billing", "--journal", "Did it.", "--state", state, *more)


def section(shop, title):
    return shop.text("billing/handoff.md").split(f"## {title}\n")[1].split("## ")[0].strip()


def test_the_first_domain_brings_its_workpad_and_is_kept_up_by_one_command(fleet, billing):
    refresh(fleet, "Invoices work.", "--topic", "genesis", "--verified", "--open", "Why cents?")
    refresh(fleet, "Refunds work.")

    assert section(billing, "State") == "Refunds work."
    assert section(billing, "Open threads") == "- Why cents?"
    assert "> Invoices work." in billing.text(f"billing/{billing.billing()['journal'][0]}")
    assert "no drift since" in fleet("roster")
    assert "clean" in fleet("adepts", "lint")


def test_work_on_a_branch_is_in_flight_and_is_verified_at_the_trunks_commit(fleet, billing):
    trunk = git(billing.repo, "rev-parse", "--short", "HEAD").strip()
    git(billing.repo, "switch", "-c", "refunds")
    refresh(fleet, "Invoices work.")  # the branch has changed nothing yet
    commit(billing.repo, "src/billing/refund.py")

    refresh(fleet, "Half done.")
    assert "in flight on refunds" in refresh(fleet, "Done, not merged.", "--verified")

    assert section(billing, "State") == "Invoices work."
    assert section(billing, "In flight") == "- Branch `refunds`: Done, not merged."
    assert billing.billing()["verified_at"] == billing.billing()["head"] == trunk
    assert f"drifted since {trunk}: 1 commit, 1 file" in fleet("roster")
    pack = fleet("adepts", "pack", "billing")
    assert "(not merged)" in pack
    assert "In flight on the branch `refunds`, and not yet solid." in pack  # from the journal
    assert pack.count("===== journal/") == 3
    assert "merged now" not in pack
    git(billing.repo, "switch", "-C", "main")
    pack = fleet("adepts", "pack", "billing")
    assert "(not merged)" not in pack
    assert "The branch refunds is listed as in flight, but its commits are merged now." in pack


def test_a_section_that_opens_with_a_long_rule_is_not_taken_for_empty(fleet, billing):
    drawing = f"+{'-' * 110}+\n| Why cents? |"
    billing.write("billing/handoff.md", f"## State\n\nFine.\n\n## Open threads\n\n{drawing}\n")
    refresh(fleet, "Invoices work.", "--open", "Which tax?")
    assert section(billing, "Open threads") == f"{drawing}\n- Which tax?"


def test_a_title_that_begins_like_a_section_is_not_taken_for_it(fleet, billing):
    notes = "# State of billing\n\n## State\n\nFine.\n\n## Traps\n\nCents, not floats.\n"
    billing.write("billing/handoff.md", notes)
    refresh(fleet, "Invoices work.")
    assert section(billing, "Traps") == "Cents, not floats."
    assert section(billing, "State") == "Invoices work."


def test_a_change_that_covers_leave_out_is_not_in_flight(fleet, billing):
    billing.index("", covers="src/billing/ :!src/billing/**/*.lock")
    git(billing.repo, "switch", "-c", "bump")
    commit(billing.repo, "src/billing/uv.lock")
    assert "in flight" not in refresh(fleet, "Invoices work.")


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_marking_as_verified_changes_one_line_whatever_the_line_ends(fleet, billing, start):
    old = start + b"---\r\nverified-at: 0000000\r\n---\r\n\r\n# State\n\nFine.\r\n"
    path = billing.write("billing/handoff.md", old)
    fleet("adepts", "handoff", "billing", "--verified")
    assert path.read_bytes() == old.replace(b"0000000", billing.billing()["head"].encode())


def test_the_founding_brief_stays_until_an_adept_has_started(fleet, billing):
    billing.write("billing/journal/2026-05-06-13-a-tip.md", "Mind the cents.")
    refresh(fleet, "A passer-by changed it.")
    assert billing.billing()["briefs"][0] == "founding"
    refresh(fleet, "Mapped.", "--topic", "genesis")
    assert billing.billing()["briefs"][0] == "successor"


def test_a_worktree_without_a_workpad_uses_the_main_one_on_its_own_code(
    fleet, billing, monkeypatch
):
    fleet("adepts", "handoff", "billing", "--verified")
    linked = billing.repo.with_name("linked")
    git(billing.repo, "worktree", "add", "-b", "tax", str(linked))
    commit(linked, "src/billing/tax.py")
    monkeypatch.chdir(linked)

    assert "verify again: src/billing/tax.py" in fleet("adepts", "drift")
    assert billing.billing()["drift"]["state"] == "current"
    paths = [f"{tree}/src/billing/pay.py" for tree in (linked, billing.repo, "")]
    assert {each["domain"] for each in billing.read("who", paths=paths)["items"]} == {"billing"}


def test_the_roster_and_each_domain_agree_on_drift_across_merges(fleet, billing):
    repo = billing.repo
    for slug, covers in (("tests", "tests/"), ("python", "*.py"), ("docs", "README.md")):
        fleet("adepts", "found", slug, "--summary", "More.", "--covers", covers)
    fleet("adepts", "handoff", "python", "--verified")
    git(repo, "switch", "-c", "side")
    commit(repo, "src/billing/side.py")
    git(repo, "switch", "-")
    commit(repo, "tests/billing/b.py")
    for slug in ("billing", "tests", "docs"):
        fleet("adepts", "handoff", slug, "--verified")
    git(repo, "merge", "--no-commit", "side")
    commit(repo, "README.md", "Changed in the merge itself")

    together = billing.read("drift", slugs=[])["items"]
    assert {each["slug"]: (each["commit_count"], each["files"]) for each in together} == {
        "billing": (1, ["src/billing/side.py"]),
        "docs": (0, ["README.md"]),
        "python": (2, ["src/billing/side.py", "tests/billing/b.py"]),
        "tests": (0, []),
    }
    assert together == [billing.read("domain", slug=each["slug"])["drift"] for each in together]
