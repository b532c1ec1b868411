"""The table in docs/reference/runtimes.md says "yes" exactly where this suite proves it."""

import re
from pathlib import Path

from fleet.terminal import runtimes
from tests.support import ROOT
from tests.support.clis import OURS


def table():
    text = (ROOT / "docs/reference/runtimes.md").read_text()
    heading, _, *rows = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0].splitlines()
    labels = cells(heading)[1:]
    return {name: dict(zip(labels, rest, strict=True)) for name, *rest in map(cells, rows)}


def cells(row):
    return [re.sub(r"\[(.*)\]\(.*\)", r"\1", cell.strip()) for cell in row.strip("|").split("|")]


def rows_shown():
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    marks = re.findall(r"^@pytest.mark.shows\((.*)\)", tests, re.MULTILINE)
    return set(re.findall(r'"(.*?)"', "".join(marks)))


def test_the_table_is_what_the_suite_shows():
    ours = {runtimes.get(name): cli for name, cli in OURS.items()}
    shown = {
        row: {runtime.label: "no" if row in cli.lacks else "yes" for runtime, cli in ours.items()}
        for row in rows_shown()
    }
    shown["Name"] = {runtime.label: f"`{runtime.name}`" for runtime in ours}
    shown["Tested version"] = {runtime.label: runtime.tested_version for runtime in ours}
    assert list(OURS) == runtimes.CHOICES
    assert table() == shown
