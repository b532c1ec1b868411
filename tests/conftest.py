import gc
import json
import os

import pytest
from django.core.cache import cache

from fleet.client.main import main
from tests.support import browser, need, rows
from tests.support.documents import repository
from tests.support.service import Service
from tests.support.worker import InlineWorker
from tests.support.world import World


def pytest_addoption(parser):
    told = "run the tests of behaviour on this runtime alone; repeatable"
    parser.addoption("--runtime", action="append", default=[], help=told)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through every test


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skips: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def running():
    need("tmux", "apt-get install tmux")
    with Service(FLEET_EVIDENCE_SECONDS=8) as service:
        yield service


@pytest.fixture
def service(running):
    """A `fleet up` that tests share. Each has its own agents and tmux servers."""
    logged = len(running.log())
    yield running
    for socket in list(running.sockets):
        running.end_tmux(socket)
    running.retire_everyone()  # or the worker would go on looking after their open work
    assert "Traceback" not in running.log()[logged:]


@pytest.fixture
def parts():
    """A web server and a worker for this test alone, to stop and to kill."""
    need("tmux", "apt-get install tmux")
    with Service(up=False, FLEET_EVIDENCE_SECONDS=4) as service:
        yield service


@pytest.fixture
def worker(db):
    with InlineWorker() as worker:
        yield worker


@pytest.fixture
def world(db):
    world = World()
    with world.patches:
        yield world


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "shop")


@pytest.fixture
def fleet(capsys, monkeypatch, tmp_path):
    """Run a command that needs no server, in this process and with a scratch home."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("FLEET_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("WORKPAD_FOLDER", raising=False)

    def run(*words, code=0):
        monkeypatch.setattr("sys.argv", ["fleet", *map(str, words)])
        exited, printed = main(), capsys.readouterr()
        assert exited == code, printed
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return run


@pytest.fixture
def operator(db):
    cache.clear()
    return rows.person("operator")


@pytest.fixture
def coordinator(db):
    return rows.person("coordinator")


@pytest.fixture
def agent(db):
    cache.clear()
    return rows.Caller(rows.agent("agent-1", repository="git.example/shop"))


@pytest.fixture
def context():
    with browser.chromium() as chromium:
        yield chromium.new_context()


@pytest.fixture
def page(context, service):
    """Signed in as the operator."""
    with browser.faultless(context.new_page()) as page:
        browser.sign_in(page, service.fleet("login"))
        yield page
