"""A run without the nightly tests still tests each guarantee, wherever it could differ."""

import re
import subprocess
import sys

from tests.support import ROOT
from tests.support.clis import OURS

SAME_ON_EVERY_RUNTIME = {1, 5}  # any other rests on a runtime's screen, hooks or files
KEPT_BY_THE_DATABASE = {1, 3, 5}


def promised():
    text = (ROOT / "docs/ideas/guarantees.md").read_text().partition("\n## ")[0]
    return {int(number) for number in re.findall(r"^(\d+)\. \*\*", text, re.MULTILINE)}


def proven_at_each_commit():
    files = [each for each in ROOT.glob("tests/**/test_*.py") if ".guarantee(" in each.read_text()]
    command = [sys.executable, "-m", "pytest", "--collect-only", "-p", "tests.support.guarantees"]
    listed = subprocess.check_output([*command, "-m", "not nightly", *files], cwd=ROOT, text=True)
    found = re.findall(r"^guarantee (\d+) on (\S+):", listed, re.MULTILINE)
    return {(int(number), place) for number, place in found}


def test_each_guarantee_is_tested_on_each_runtime_and_database_where_it_differs():
    numbers = promised()
    assert numbers >= SAME_ON_EVERY_RUNTIME | KEPT_BY_THE_DATABASE
    wanted = {(number, "sqlite") for number in numbers}
    wanted |= {(number, "postgresql") for number in KEPT_BY_THE_DATABASE}
    wanted |= {(number, runtime) for number in numbers - SAME_ON_EVERY_RUNTIME for runtime in OURS}

    assert sorted(wanted - proven_at_each_commit()) == []
