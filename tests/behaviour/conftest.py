"""One suite for every real CLI. A test that takes `runtime` runs on each that has what it shows."""

import pytest

from tests.support.clis import CLIS


@pytest.fixture(params=CLIS)
def runtime(request):
    return request.param


def pytest_collection_modifyitems(config, items):
    named = config.getoption("runtime") or (CLIS if config.getoption("all") else [])
    items[:] = [item for item in items if is_wanted(item, named)]


def is_wanted(item, named):
    shows = item.get_closest_marker("shows")
    if not shows:
        return True
    runtime = item.callspec.params["runtime"]
    if shows.args[0] in CLIS[runtime].lacks:
        return False
    usual = item.get_closest_marker("usually_on")
    return runtime in (named or (usual.args if usual else CLIS))
