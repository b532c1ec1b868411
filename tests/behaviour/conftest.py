"""One suite for every real CLI. A test that `shows` something runs on each `runtime` that has it.

One that proves a guarantee does so at each commit. The others are nightly, except on two runtimes.
"""

import pytest

from tests.support.clis import CLIS

MOST_USED = ("claude", "codex")


def pytest_generate_tests(metafunc):
    shows = metafunc.definition.get_closest_marker("shows")
    if not shows:
        return
    everywhere = metafunc.definition.get_closest_marker("guarantee")
    cases = [
        pytest.param(name, marks=() if everywhere or name in MOST_USED else pytest.mark.nightly)
        for name, cli in CLIS.items()
        if set(shows.args).isdisjoint(cli.lacks)
    ]
    metafunc.parametrize("runtime", cases)


def pytest_collection_modifyitems(config, items):
    if named := config.getoption("runtime"):
        items[:] = [item for item in items if is_on(item, named)]


def is_on(item, runtimes):
    return not item.get_closest_marker("shows") or item.callspec.params["runtime"] in runtimes
