"""The commands against a real server, and what stays on its disk."""

import pytest

from tests.support.service import Service
from tests.support.transcripts import ClaudeFile

pytestmark = pytest.mark.both_stacks(nightly=True)


def test_what_was_imported_is_backed_up_and_what_was_purged_is_in_no_file(parts, tmp_path):
    file = ClaudeFile(tmp_path / "projects/shop/one.jsonl")
    file.prompt("The door code is quokkaberry.")
    file.answer("Noted, with marzipan.")
    assert "1 added, 0 already archived" in parts.fleet("import", tmp_path / "projects")
    [secret] = parts.fleet("transcripts", "search", "quokkaberry", "--json")["items"]
    parts.fleet("transcripts", "purge", secret["id"], "--reason", "a door code")
    assert parts.fleet("import", tmp_path / "projects", "--json")["added"] == 0
    assert parts.fleet("export", tmp_path / "out", "--json")["transcript_entries"] == 1
    parts.fleet("backup", tmp_path / "out/backup")
    written = [path for top in (parts.home, tmp_path / "out") for path in top.rglob("*")]
    assert [p for p in written if p.is_file() and b"quokkaberry" in p.read_bytes()] == []

    restored = Service(up=False)
    restored.fleet("restore", tmp_path / "out/backup")
    with restored:
        [kept] = restored.api.get("/transcripts", q="marzipan")["items"]
        assert kept["agent"] == "imported-shop"
        assert restored.fleet("import", tmp_path / "projects", "--json")["added"] == 0
