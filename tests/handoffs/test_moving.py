import shutil

import pytest

from tests.support import SAMPLES
from tests.support.documents import snapshot

pytestmark = pytest.mark.both_stacks(nightly=True)


def test_import_adds_each_file_once_and_export_gives_the_bytes_back(service, tmp_path):
    sessions = tmp_path / "main/.thrum/agents/bar_none/sessions"
    sessions.mkdir(parents=True)
    files = {
        "20260517T153218421Z-restart.md": snapshot().replace("\n", "\r\n").encode(),
        "20260517T153218421Z-restart-1.md": b"# Restart Snapshot \xe2\x80\x94 bar_none\n=== USER ===\nhi\n",
        "20260601T000000000Z-restart.md": (
            SAMPLES / "standard-invalid-section-missing.md"
        ).read_bytes(),
    }
    for name, content in {**files, "20260101T000000000Z-restart.md": b"\xff\xfe"}.items():
        (sessions / name).write_bytes(content)
    linked = tmp_path / "linked/.thrum"
    linked.mkdir(parents=True)
    (linked / "redirect").write_text(f"{tmp_path}/main/.thrum\r\n")

    def imported(*options):
        found = service.fleet("import", linked.parent, *options, "--json", code=1)
        [failure] = found["failed"]
        assert "not UTF-8" in failure["detail"]
        return found["added"], found["known"]

    assert imported("--dry-run") == (3, 0)
    assert imported() == (3, 0)
    assert imported() == (0, 3)
    log = service.fleet("sessions", "list", "bar_none", "--json")["items"]
    assert [(each["saved_at"][:10], each["valid"]) for each in log][:2] == [
        ("2026-06-01", False),
        ("2026-05-17", True),
    ]
    export = ("export", tmp_path / "out", "--agent", "bar_none", "--json")
    assert service.fleet(*export)["written"] == 3
    assert service.fleet(*export)["written"] == 0
    out = list((tmp_path / "out/.thrum/agents/bar_none/sessions").iterdir())
    assert {file.name for file in out} == set(files)
    assert {file.read_bytes() for file in out} == set(files.values())
    assert {file.stat().st_mode & 0o777 for file in out} == {0o600}
    assert service.fleet("agent", "add", "bar_none", "--runtime", "manual", "--json")["token"]
    assert "**whole cents**" in service.fleet("search", '"whole cents"', "--agent", "bar_none")


def test_import_takes_working_memory_and_spools(service, tmp_path):
    folder = tmp_path / "work/.claude-session"
    folder.mkdir(parents=True)
    shutil.copy(SAMPLES / "working-memory-clean.md", folder / "working-memory.s2.md")
    shutil.copy(
        SAMPLES / "working-memory-legacy-three-sections.md",
        folder / "working-memory.s1.consumed.md",
    )
    assert "2 added" in service.fleet("import", folder.parent, "--agent", "remembers")
    assert len(service.fleet("directive", "list", "--agent", "remembers", "--json")["items"]) == 4
    spools = tmp_path / "spool"
    spools.mkdir()
    shutil.copy(SAMPLES / "spool-title-colon-hash.md", spools)
    service.fleet("import", spools)
    assert "plot-map-0e12" in service.fleet("spool", "list", "--all")
