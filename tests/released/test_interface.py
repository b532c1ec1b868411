"""All that the latest release's manual showed is still offered. Additions are free."""

import json
import sys
import zipfile

import pytest

from tests.released import hook_lines
from tests.released.record import declared_by
from tests.support import ROOT
from tests.support.installation import LATEST_WHEEL, RELEASED

IN_THE_CHANGELOG = {  # changed on purpose
    "fleet directive add | defaults --tag to confirm",
    'POST /directives | defaults body.tag to "confirm"',
}


def pinned(name):
    text = (RELEASED / name).read_text()
    return json.loads(text) if name.endswith(".json") else text.splitlines()


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    return declared_by(sys.executable, tmp_path_factory.mktemp("home"))


@pytest.mark.parametrize("part", ["routes", "commands", "tools", "settings"])
def test_what_was_taken_is_taken_and_what_was_given_is_given(declared, part):
    promised = [fact for fact in pinned(f"{part}.txt") if fact not in IN_THE_CHANGELOG]
    today = set(declared[part])
    assert [fact for fact in promised if fact not in today and " | needs " not in fact] == []


@pytest.mark.parametrize("part", ["routes", "commands", "tools"])
def test_nothing_released_needs_more_than_it_did(declared, part):
    released = pinned(f"{part}.txt")
    added = [fact for fact in declared[part] if " | needs " in fact and fact not in released]
    assert [fact for fact in added if fact.partition(" | ")[0] in released] == []


@pytest.mark.parametrize("runtime", hook_lines.RUNTIMES)
def test_each_installed_hook_command_answers_as_it_did(service, runtime):
    released = pinned("hooks.json")[runtime]
    for _ in range(5):  # these hooks give up after 650 ms, which a busy host can use up
        answers = hook_lines.answers(service, runtime, released)
        if "in time" not in str(answers):
            break
    assert answers == released


def test_the_released_migrations_are_unedited():
    with zipfile.ZipFile(LATEST_WHEEL) as wheel:
        migrations = [name for name in wheel.namelist() if "/migrations/0" in name]
        assert migrations
        for name in migrations:
            assert (ROOT / name).read_bytes() == wheel.read(name), name
