import os
import re
import shlex
from datetime import datetime

import pytest

from adepts.workpad import drift, texts
from tests.support.documents import commit


@pytest.fixture(autouse=True)
def billing(shop):
    shop.index("", covers='[src/billing/, ":!src/billing/gen/"]')


def test_following_the_skill_starts_drift(fleet, shop):
    assert shop.billing()["drift"]["state"] == "unknown"
    [skill] = texts.skills()
    command = re.search(r"adepts handoff SLUG --verified", skill.body)[0]
    fleet(*shlex.split(command.replace("SLUG", "billing")))
    commit(shop.repo, "src/billing/gen/more.py")
    assert shop.billing()["drift"]["state"] == "current"

    commit(shop.repo, "src/billing/refund.py")
    assert shop.billing()["drift"]["files"] == ["src/billing/refund.py"]


def test_a_new_handoff_keeps_the_last_check_and_claims_no_new_one(fleet, shop, tmp_path):
    def replace(*flags):
        version = shop.billing()["handoff"]["version"]
        return fleet("adepts", "handoff", "billing", text, "--version", version, *flags)

    text = tmp_path / "state.md"
    text.write_text("# State\n")
    assert "Drift is unknown" in replace()
    replace("--verified")
    checked = shop.billing()["verified_at"]
    newer = commit(shop.repo, "src/billing/refund.py")

    assert "nothing was written" in replace()
    assert shop.billing()["verified_at"] == checked
    assert f"Drift counts from {newer}" in replace("--verified")


def test_a_list_of_commits_is_newest_first_and_says_that_it_is_cut(fleet, shop, monkeypatch):
    monkeypatch.setattr(drift, "MOST_LISTED", 2)
    fleet("adepts", "handoff", "billing", "--verified")
    for name in "abc":
        commit(shop.repo, f"src/billing/{name}.py", message=f"Step {name}")
    printed = fleet("adepts", "drift")
    assert re.findall(r"Step (\w)", printed) == ["c", "b"]
    assert "the newest 2 of 3 commits" in printed


def test_entries_of_one_hour_stand_as_they_were_written(shop):
    start = datetime.fromisoformat("2026-05-06T13:00").timestamp()
    names = [f"journal/2026-05-06-13-{topic}.md" for topic in ("genesis", "tax", "audit", "tax-2")]
    for minute, name in enumerate(names):
        moment = start + 60 * minute
        os.utime(shop.write(f"billing/{name}", "An entry."), (moment, moment))
    assert shop.billing()["journal"] == names[::-1]


def test_a_clone_keeps_the_order_of_an_hours_entries(shop, monkeypatch):
    names = [f"journal/2026-05-06-13-{topic}.md" for topic in ("tax", "audit", "refunds")]
    for minute, name in enumerate(names):
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"2026-05-06T13:0{minute}:00")
        commit(shop.repo, f"docs/workpad/adepts/billing/{name}")
    for name in sorted(names):
        (shop.root / "adepts/billing" / name).touch()
    assert shop.billing()["journal"] == names[::-1]
