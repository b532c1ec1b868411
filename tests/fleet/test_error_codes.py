"""`fleet/error_codes.toml` lists exactly the codes that the source can raise."""

import subprocess
import sys
from collections import Counter

import pytest

from fleet import error_codes
from handoffs.models import Snapshot
from tests.support import ROOT, raised_codes

CATALOGUE = {each.code: each for each in error_codes.catalogue()}

# Codes that are worked out, by their source text
COMPUTED = {
    "f'spool-{spool.state}'": {
        f"spool-{state}" for state in Snapshot.State if state != Snapshot.State.KEPT
    },
}
# These only pass on the code of a remark or of another Problem.
PASSED_ON = {"cause", "first", "report['cause']", "problem.code"}


@pytest.fixture(scope="module")
def uses():
    return list(raised_codes.uses())


@pytest.fixture(scope="module")
def raised(uses):
    return {use.code for use in uses if use.is_literal}.union(*COMPUTED.values())


def test_every_code_that_is_not_a_literal_is_accounted_for(uses):
    assert {use.code for use in uses if not use.is_literal} == {*COMPUTED, *PASSED_ON}


def test_every_raised_code_is_in_the_catalogue(raised):
    assert sorted(raised - set(CATALOGUE)) == []


def test_every_code_in_the_catalogue_is_raised(raised):
    assert sorted(set(CATALOGUE) - raised) == []


def test_no_code_is_listed_twice():
    counts = Counter(each.code for each in error_codes.catalogue())
    assert [code for code, count in counts.items() if count > 1] == []


def test_a_code_that_the_service_answers_with_lists_each_status_that_it_is_raised_with(uses):
    unlisted = []
    for use in uses:
        entry = CATALOGUE.get(use.code)
        if not entry or not entry.statuses or use.path.startswith("fleet/client/"):
            continue
        if use.status and use.status not in entry.statuses:
            unlisted.append(use)

    assert unlisted == []


def test_the_page_is_in_step_with_the_catalogue():
    page = (ROOT / "docs/reference/errors.md").read_text(encoding="utf-8")
    assert page == error_codes.page(), "Run: python -m fleet.error_codes > docs/reference/errors.md"


def test_the_command_and_the_hook_do_not_load_the_catalogue():
    script = (
        "import sys, fleet.client.main, fleet.client.hook, fleet.client.http; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert "fleet.errors" in loaded
    assert "fleet.error_codes" not in loaded
