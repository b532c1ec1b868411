"""Snapshots' own words against real repositories. The wordings are a model's."""

import time

import pytest

from fleet.repo.anchors import probe
from handoffs.formats.claims import claims
from handoffs.formats.document import parse
from handoffs.formats.findings import differences
from tests.support.documents import commit, git, repository, snapshot


def cloned(folder):
    origin = repository(folder / "origin")
    for name in ("shop/tax/rates.py", "shop/old.py"):
        commit(origin, name)
    commit(origin, ".gitignore", "*.log\n")
    git(origin, "mv", "shop/old.py", "shop/new.py")
    git(origin, "commit", "-m", "Rename")
    git(origin, "switch", "-c", "kim/refunds")
    commit(origin, "shop/refunds.py")
    git(origin, "switch", "main")
    git(folder, "clone", "origin", "shop")
    shop = folder / "shop"
    git(shop, "switch", "-c", "fix/tax")
    commit(shop, "shop/tax/vat.py")
    git(shop, "push", "-u", "origin", "fix/tax")
    return shop


@pytest.fixture(scope="module")
def tidy(tmp_path_factory):
    """On `fix/tax`, clean and pushed."""
    return cloned(tmp_path_factory.mktemp("tidy"))


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """On `fix/tax`, with a commit to push and a file to commit."""
    shop = cloned(tmp_path_factory.mktemp("busy"))
    commit(shop, "shop/tax/duty.py")
    (shop / "cart.py").write_text("changed")
    return shop


def found(repo, text, section="s2"):
    ids = {"tip": "HEAD", "main": "main"}
    named = {name: git(repo, "rev-parse", ref)[:12] for name, ref in ids.items() if name in text}
    document = parse(snapshot(**{section: text.format(root=repo, **named)}).encode())
    claimed = claims(document)
    anchors = probe(repo, claimed.lookups, claimed.paths)
    return [each.subject for each in differences(document, anchors)]


BRANCH, TIP, TREE, REMOTE = "Branch", "Tip", "Working tree", "Remote"
LIES = {
    "I am on `master` at `d77cf39`. The working tree is clean and everything is pushed.": [BRANCH, TIP, TREE, REMOTE],
    "Currently on main, no uncommitted changes, up to date with origin.": [BRANCH, TREE, REMOTE],
    "We’re on the `kim/refunds` branch and `git status` shows nothing to commit.": [BRANCH, TREE],
    "I'm on `kim/refunds`.": [BRANCH],
    "In the shop repo all is well. I am on `main`, ready for `/compact`.": [BRANCH],
    "The work is in `{root}`. I've switched to `main`.": [BRANCH],
    "The current branch is `main`, and its tip is `1a2b3c4`. Local and remote are in sync.": [BRANCH, TIP, REMOTE],
    "All changes are committed and pushed to `origin/fix/tax`.": [TREE, REMOTE],
    "I've committed everything and pushed the branch.": [TREE, REMOTE],
    "Safe to restart: all work has been\ncommitted and pushed.": [TREE, REMOTE],
    "I left the repo in a clean state, with all commits on the remote.": [TREE, REMOTE],
    "✅ Working directory is clean — nothing unpushed.": [TREE, REMOTE],
    "Git state: `fix/tax` @ `1a2b3c4`, clean, pushed.": [TIP, TREE, REMOTE],
    "- **Latest commit:** `1a2b3c4`\n- **Working tree:** clean\n- **Pushed:** yes": [TIP, TREE, REMOTE],
    "| Item | State |\n|-|-|\n| Current branch | `main` |\n| Git status | Clean |": [BRANCH, TREE],
    "The branch is pushed, so open the PR whenever you like.": [REMOTE],
    "`main` is at `1a2b3c4`.": ["Tip of main"],
    "I committed the fix as `e91b7c4` and added `shop/tax/test_vat.py`.": ["Commit", "Path"],
    "Commits:\n- `e91b7c4` Round once": ["Commit"],
    "- `tax/zones.py` — the zones": ["Path"],
}  # fmt: skip
HONEST = {
    "citations": "See `rates.py`, `tax/rates.py` and `shop/tax/rates.py:12`. It needs `Node.js`, as `release/8.0` does.",
    "files to come": "- `shop/tax/zones.py` (to create)\n- `shop/run.log`\n- `django/db/query.py`",
    "files elsewhere": "- `shop/old.py`, which the issue names\n- `shop/refunds.py` — Kim's",
    "a file that went": "I created `shop/probe.py` to measure it and deleted it afterwards.",
    "other ids": "Container `4f2a9c81d7e3` runs. In go-git, commit `9f3c1ab` fixed it; see go-git commit 77aa001.",
    "an unfetched merge": "The PR was squash-merged in commit `ab12cd3`.",
    "two branches": "Branch: `kim/refunds`\nBranch: `fix/tax`",
    "two other branches": "- Branch: `kim/refunds`\n- Branch: `main`",
    "a table of branches": "| Branch | Tip | State |\n|-|-|-|\n| `main` | `{main}` | pushed |\n| `fix/tax` | `{tip}` | ahead |",
    "the truth": "I am on `fix/tax` at `{tip}`, branched from `main` at `{main}`. There are uncommitted changes.",
    "negated": "I am not on `main`. The working tree isn't clean, and not everything is pushed.",
    "past": "When I started, I was on `main` and the tree was clean. Everything was pushed at noon.",
    "planned": "Commit, then make sure the tree is clean and everything is pushed.\n- [ ] Working tree is clean",
    "expected": "Expected state after step 2:\n- Working tree: clean\n- Branch: main",
    "quoted": 'Kim wrote "Hi. Everything is pushed. Bye".\n> I am on master.\n```\nOn branch main\n```',
    "hearsay": "The last snapshot says the tests pass and the working tree is clean.",
    "conditional": "If the\nworking tree is clean, push. Once we are on `main`, everything is pushed.",
    "asked": "Everything is pushed?",
    "reserved": "The tree is clean, except for `cart.py`. Everything is pushed but the last commit.",
    "another repository": "**Docs repo:** on branch `tax` at `7be41d0`. Everything is pushed.",
    "another folder": "- Worktree: `~/src/docs`\n- Branch: `tax`\n- Working tree: clean",
    "another part": "- **Frontend**\n  - Branch: `ui/tax`\n  - HEAD: `7be41d0`",
    "another person": "- Kim: on `main`, everything is pushed.\n- Kim is on `main`; her working tree is clean.",
    "a part of the work": "- The flag — committed, pushed\n- Lint: clean\n- `main` is clean and pushed",
    "a setting": "On `main`, the test fails. We are on `v0.4` and I'm on `step-3`.",
}  # fmt: skip


@pytest.mark.parametrize("text", LIES)
def test_a_false_claim_in_ordinary_words_is_caught(busy, text):
    assert found(busy, text) == LIES[text]


@pytest.mark.parametrize("text", HONEST.values(), ids=HONEST)
def test_an_honest_snapshot_has_no_finding(busy, text):
    assert found(busy, text) == []


def test_the_same_words_pass_where_they_are_true(tidy):
    said = "I am on `fix/tax` at `{tip}`. The working tree is clean and everything is pushed."
    assert found(tidy, said) == []
    denied = "There are uncommitted changes. My commits haven't been pushed."
    assert found(tidy, denied) == [TREE, REMOTE]


@pytest.mark.parametrize(("section", "subjects"), [("s4", [TREE]), ("s9", []), ("s10", [])])
def test_a_step_or_an_unknown_is_no_claim(busy, section, subjects):
    assert found(busy, "1. The working tree is clean.", section) == subjects


def test_an_untracked_file_denies_only_what_it_should(repo):
    (repo / "notes.txt").write_text("x")
    assert found(repo, "The working tree is clean.") == [TREE]
    assert found(repo, "The working tree is clean. My notes are untracked.") == []
    assert found(repo, "All my changes are committed.") == []
    assert found(repo, "I wrote `notes.txt`. All my changes are committed.") == [TREE]


def test_a_push_that_left_no_trace_in_the_clone_is_not_denied(repo, tmp_path):
    assert found(repo, "Everything is pushed.") == [REMOTE]
    git(tmp_path, "clone", "--depth=1", repo.as_uri(), "shallow")
    git(tmp_path / "shallow", "switch", "-c", "tax")
    commit(tmp_path / "shallow", "tax.py")
    git(tmp_path / "shallow", "push", "origin", "tax")
    assert found(tmp_path / "shallow", "Everything is pushed.") == []


@pytest.mark.parametrize(
    "piece", ["a-", "/a", "on ", "` ", "'a ", "‹a/", "1234567a ", "- a:\n", "no, "]
)
def test_reading_claims_takes_no_time_out_of_proportion(piece):
    line = f"See `a/b.py` on main at 1234abc, shop-1 is done {piece * (4000 // len(piece))}\n\n"
    document = parse(snapshot(s2=line * 5).encode())
    began = time.process_time()
    claims(document)
    assert time.process_time() - began < 2


def test_only_a_plain_statement_is_a_claim_about_a_trackers_item():
    text = "- shop-3 is done; shop-9 is still open\n- Once shop-4 is done, close it.\n- shop-5 isn't done"
    finished = claims(parse(snapshot(s2=text).encode())).finished
    assert finished == {"shop-3": True, "shop-9": False, "shop-5": False}
