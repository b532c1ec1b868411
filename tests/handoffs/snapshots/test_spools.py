import re

import pytest

from tests.support import SAMPLES
from tests.support.documents import commit, git, repository

pytestmark = pytest.mark.both_stacks
DRAFT = """\
---
title: Shop MVP: 2 of 5 slices, #12 next
---
## What this is
See `cart.py` and `docs/plan.md`.
## Position
- Branch / tip: dev @ 1234abc
- Next: refunds
- Tests: all 412 pass
## Likely next action
Write the refund spec.
"""


def test_a_spool_is_checked_once_saved_and_consumed_on_resume(service, repo, tmp_path):
    def spool(*words, cwd=repo, **more):
        return service.fleet("spool", *words, cwd=cwd, **more)

    commit(repo, "docs/index.md")
    git(repo, "remote", "add", "origin", "git@git.example:us/shop.git")
    checkpoint = spool("create", "-", "--resolve", "1=agent", "--json", stdin=DRAFT, code=1)
    claimed = [each["claimed"] for each in checkpoint["findings"]]
    assert claimed == ["dev", "1234abc", "docs/plan.md"]
    resolved = ("--resolve", "1=agent:it is next", "--default")
    made = spool("create", "-", *resolved, "--compacted", "--json", stdin=DRAFT)
    assert re.fullmatch(r"shop-mvp-[0-9a-f]{4}", made["id"])
    stored = service.api.get(f"/snapshots/{made['snapshot']}")
    assert (stored["branch"], stored["sections"]) == ("main", [1, 2, 3, 4, 5, 6])
    assert stored["frontmatter"]["title"] == "Shop MVP: 2 of 5 slices, #12 next"
    assert "`docs/plan.md` ‹unverified›" in stored["fields"]["1"]
    verified, unchecked = stored["fields"]["2"].split("### Not checked")
    assert verified.startswith("### VERIFIED")
    assert "Working tree: clean" in verified
    for belief in ("it is next", "412", "refunds"):
        assert belief in unchecked
        assert belief not in verified
    assert git(repo, "status", "--porcelain", "--ignored") == ""

    assert made["id"] in spool("resume", code=1)
    assert made["id"] in spool("resume", "unknown-0000", code=1)
    assert "not-a-repository" in spool("resume", made["id"], cwd=tmp_path, code=1)
    assert "other-repository" in spool("resume", made["id"], cwd=repository(tmp_path / "b"), code=1)
    git(repo, "remote", "set-url", "origin", "https://git.example/us/shop")
    commit(repo, "cart.py", "changed", "Change the cart")
    kept = spool("resume", made["id"], "--keep")
    for words in (
        "compacted context",
        "Change the cart",
        "that changed: cart.py",
        "Likely next: Write the refund",
    ):
        assert words in kept
    assert spool("resume", made["id"], "--json")["state"] == "consumed"
    assert "is consumed" in spool("resume", made["id"], code=1)
    assert service.api.raw(f"/snapshots/{made['snapshot']}/raw")


def test_a_spool_expires_after_14_days_and_stays_in_the_archive(operator):
    operator.call(
        "/imports", (SAMPLES / "spool-clean.md").read_text().replace("2026-10-11", "2020-10-11")
    )
    assert operator.read("/spools")["items"] == []
    assert operator.read("/spools", all=True)["items"][0]["state"] == "expired"
    assert "expired" in operator.page("/spools/", all=1)
