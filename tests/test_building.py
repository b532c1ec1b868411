"""What a build is called, and what it takes along, from each form that the source comes in."""

import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from packaging.version import Version

from tests.support import ROOT
from tests.support.documents import commit, git
from tests.support.installation import LATEST_WHEEL

SOURCE = (".gitattributes", ".gitignore", "pyproject.toml", "README.md", "fleet/version.py")
PRIVATE = ("fleet.backup", "monday", "fleet/old.backup", ".fleet/a.md", "out/.thrum/a.jsonl")


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """The files that decide a build, in a repository with no tags."""
    folder = tmp_path / "origin"
    (folder / "fleet").mkdir(parents=True)
    for name in SOURCE:
        shutil.copy(ROOT / name, folder / name)
    git(folder, "init")
    git(folder, "add", ".")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2030-01-02T03:04:05+09:00")
    commit(folder, "LICENSE")
    return folder


def build(folder, target="wheel"):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return folder / done.stderr.strip()


def version_of(wheel):
    return Version(wheel.name.split("-")[1])


def test_each_commit_is_a_later_version_than_the_one_before(origin, monkeypatch):
    first = version_of(build(origin))
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2030-01-01T18:04:06Z")
    commit(origin, "NOTES")
    assert version_of(LATEST_WHEEL) < first < version_of(build(origin))


def test_a_shallow_clone_an_archive_and_an_sdist_know_their_commit(origin, tmp_path):
    git(tmp_path, "clone", "--depth", "1", origin.as_uri(), "shallow")
    git(origin, "archive", "-o", tmp_path / "download.zip", "HEAD")
    shutil.unpack_archive(tmp_path / "download.zip", tmp_path / "download")
    shutil.unpack_archive(build(origin, "sdist"), tmp_path / "sdist")
    folders = [tmp_path / "shallow", tmp_path / "download", *(tmp_path / "sdist").iterdir()]

    expected = Version(f"0.2.20300101180405+g{git(origin, 'rev-parse', 'HEAD')[:7]}")
    assert [version_of(build(folder)) for folder in folders] == [expected] * 3


def test_bare_files_build_and_take_no_version_from_a_repository_around_them(origin):
    bare = shutil.copytree(origin, origin / "vendor", ignore=shutil.ignore_patterns(".*"))
    assert version_of(build(bare)) == Version("0.2.0+unknown")


def test_no_package_takes_backups_exports_or_an_agents_files(origin):
    for name in PRIVATE:
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).write_text("What people said.")
    with tarfile.open(build(origin, "sdist")) as sdist, zipfile.ZipFile(build(origin)) as wheel:
        packed = sdist.getnames() + wheel.namelist()
    assert "fleet/version.py" in packed
    assert [name for name in packed if name.endswith(PRIVATE)] == []
