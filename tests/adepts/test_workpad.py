import json
import re
import shutil
import subprocess

import pytest

from adepts.workpad import operations
from adepts.workpad.files import Pad
from fleet.errors import Problem
from fleet.home import fleet_program
from tests.support import SAMPLES
from tests.support.documents import commit, git

EXPECTED = (SAMPLES / "workpad/expected-roster.md").read_text().splitlines()


@pytest.fixture
def adepts(repo, monkeypatch):
    shutil.copytree(SAMPLES / "workpad", repo / "docs/workpad")
    (repo / "src").mkdir()
    monkeypatch.chdir(repo / "src")
    return repo / "docs/workpad/adepts"


def found(fleet, slug, *covers):
    fleet("adepts", "found", slug, "--summary", f"About: {slug} #1", "--covers", *covers)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: re.sub(
            r"(?m)^(summary|status|related):", lambda m: f"{m[1].title()}:  ", text
        ),
        lambda text: "# Title\n\n" + text.replace("\n", " \n"),
    ],
)
def test_the_sample_workpad_gives_its_roster_from_a_subfolder(fleet, adepts, respell):
    for index in adepts.glob("*/CLAUDE.md"):
        index.write_bytes(respell(index.read_text(encoding="utf-8-sig")).encode())
    title, *lines = fleet("roster").splitlines()
    assert re.fullmatch(r"## Adept roster — .*workpad/adepts/ \(\d{4}-\d\d-\d\d\)", title)
    assert lines == EXPECTED[1:]


def test_the_sample_domains_read_as_expected(fleet, adepts):
    domains = json.loads((SAMPLES / "workpad/expected-domains.json").read_text())
    for slug, expected in domains.items():
        domain = fleet("adepts", "show", slug, "--json")
        assert {key: domain[key] for key in expected} == expected
    recent = fleet("roster", "--recent", 2, "--json")["items"]
    assert [each["slug"] for each in recent] == ["loans-block-related", "catalog-clean"]


def test_a_broken_folder_is_flagged_and_hides_no_other(fleet, adepts, tmp_path):
    (adepts / "catalog-clean/CLAUDE.md").write_bytes(b"\xff")
    (adepts / "kiosk-no-journal/2026-13-45-99-impossible.md").touch()
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "CLAUDE.md").write_text("---\nsummary: Secret\n---\n")
    (adepts / "linked").symlink_to(outside)
    (adepts / "lure").mkdir()
    (adepts / "lure/CLAUDE.md").symlink_to(outside / "CLAUDE.md")
    roster = fleet("roster")
    assert roster.count("(broken:") == 3
    assert "Secret" not in roster
    assert set(EXPECTED[2:]) <= set(roster.splitlines())


def test_nothing_is_read_or_written_through_a_link_or_dots(fleet, adepts, tmp_path):
    outside = tmp_path / "outside.md"
    outside.write_text("Secret")
    folder = adepts / "kiosk-no-journal"
    (folder / "journal").symlink_to(tmp_path)
    (folder / "handoff.md").unlink()
    (folder / "handoff.md").symlink_to(outside)
    assert "outside" in fleet("adepts", "journal", folder.name, "topic", outside, code=1)
    assert "outside" in fleet("adepts", "handoff", folder.name, outside, code=1)
    assert "no-such-domain" in fleet("adepts", "show", "../..", code=1)
    index = adepts / "catalog-clean/CLAUDE.md"
    index.write_text(index.read_text().replace("`key-files.md`", "`../../../../../outside.md`"))
    assert "Secret" not in fleet("adepts", "pack", "catalog-clean")


def test_drift_follows_covers_with_globs_and_is_unknown_without_a_commit(fleet, adepts, repo):
    def drift():
        return fleet("adepts", "drift", "catalog-clean", "--json")["items"][0]

    assert drift()["state"] == "unknown"
    handoff = adepts / "catalog-clean/handoff.md"
    handoff.write_text(handoff.read_text().replace("a3f81c2", commit(repo, "src/catalog/a.py")))
    commit(repo, "tests/catalog/helper.py")
    assert drift()["state"] == "current"
    commit(repo, "tests/catalog/test_a.py")
    (repo / "src/catalog/a.py").write_text("edited")
    assert drift()["files"] == ["src/catalog/a.py", "tests/catalog/test_a.py"]
    assert (len(drift()["commits"]), drift()["uncommitted"]) == (1, ["src/catalog/a.py"])


def test_who_gives_the_strictest_domain_and_coverage_the_gaps(fleet, repo, monkeypatch):
    monkeypatch.chdir(repo)
    for name in ("src/auth/login.py", "src/authz.py", "src/cart.py", "tools/a/b.sh"):
        commit(repo, name)
    fleet("adepts", "init")
    found(fleet, "all", "./src")
    found(fleet, "auth", "src/auth*")
    monkeypatch.chdir(repo / "src")
    who = fleet("adepts", "who", "auth/login.py", "cart.py", "../cart.py", "--json")["items"]
    assert [(each["domain"], each["also"]) for each in who] == [
        ("auth", ["all"]),
        ("all", []),
        (None, []),
    ]
    survey = fleet("adepts", "coverage", "--json")
    assert survey["overlaps"] == [{"domains": ["all", "auth"], "files": 2}]
    assert {each["path"] for each in survey["uncovered"]} == {"cart.py", "tools/"}
    assert "About: auth #1" in fleet("roster")
    assert "clean" in fleet("adepts", "lint")


def test_lint_names_each_broken_convention(fleet, adepts):
    folder = adepts / "catalog-clean"
    text = (folder / "CLAUDE.md").read_text().replace("status: active", "status: dormant")
    text = text.replace("imports-overlong-index", "nobody")
    text = text.replace("## Good", "- `a.md`\n- `b.md`\n- `c.md`\n" + "## Good")
    (folder / "CLAUDE.md").write_text(text + "more\n" * 60)
    (folder / "handoff.md").write_text("line\n" * 41)
    (folder / "stray.md").write_text("line\n" * 201)
    (folder / "journal/notes.md").touch()
    breaches = fleet("adepts", "lint", "--json", code=1)["items"]
    rules = {each["rule"] for each in breaches if each["domain"] == folder.name}
    assert rules == {
        "status",
        "related",
        "covers",
        "journal-name",
        "index-long",
        "must-reads",
        "unlisted",
        "missing",
        "handoff-long",
        "document-long",
    }


def test_the_pack_holds_only_the_journal_entries_that_the_handoff_names(fleet, adepts):
    with (adepts / "catalog-clean/handoff.md").open("a") as handoff:
        handoff.write("2. `journal/2026-09-02-15-barcodes.md`\n")
    names = re.findall(r"(?m)^===== (.+) =====", fleet("adepts", "pack", "catalog-clean"))
    assert names == [
        "CLAUDE.md",
        "handoff.md",
        "drift",
        "key-files.md",
        "journal/2026-09-02-15-barcodes.md",
    ]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["new"], "first adept"),
        (["fines-legacy"], "fleet adepts migrate fines-legacy"),
        (["catalog-clean"], "You take over"),
        (["catalog-clean", "--kind", "wrap-up"], "session is ending"),
        (
            ["catalog-clean", "--kind", "journal-section"],
            "## Adepts\n\n- catalog-clean — successor (session 4)",
        ),
    ],
)
def test_the_folder_decides_the_brief(fleet, adepts, words, says):
    assert says in fleet("adepts", "brief", *words)


def test_writing_never_overwrites_what_was_not_read(fleet, adepts, tmp_path):
    assert fleet("adepts", "init", "--json")["written"] == []
    text = tmp_path / "text.md"
    text.write_text("New state")
    first = fleet("adepts", "journal", "catalog-clean", "A/b", text, "--json")
    second = fleet("adepts", "journal", "catalog-clean", "A/b", text, "--json")
    assert first != second
    version = fleet("adepts", "handoff", "catalog-clean", "--json")["version"]
    fleet("adepts", "handoff", "catalog-clean", text, "--version", version)
    refusal = fleet("adepts", "handoff", "catalog-clean", text, "--version", version, code=1)
    assert "handoff-changed" in refusal
    assert (adepts / "catalog-clean/handoff.md").read_text() == "New state\n"


def test_migration_previews_keeps_every_line_and_invents_no_verification(fleet, adepts):
    folder = adepts / "fines-legacy"
    with (folder / "CLAUDE.md").open("a") as index:
        index.write(
            "\n## Refined 2026-06-01\nLater.\n\n## History\nOld.\n\n## Open questions\n- Why?\n"
        )
    old = (folder / "CLAUDE.md").read_text()
    names = sorted(folder.iterdir())
    fleet("adepts", "migrate", "fines-legacy")
    assert sorted(folder.iterdir()) == names
    fleet("adepts", "migrate", "fines-legacy", "--apply")
    kept = {line for path in folder.glob("*.md") for line in path.read_text().splitlines()}
    assert set(old.splitlines()) <= kept
    assert "Later." in (folder / "conventions.md").read_text()
    domain = fleet("adepts", "show", "fines-legacy", "--json")
    assert domain["verified_at"] is None
    assert domain["unlisted_docs"] == []
    assert domain["questions"] == ["Why?"]
    assert domain["covers"] == ["src/fines/"]
    assert "journal/2026-06-18-08-grace-days.md" in domain["journal"]


def test_the_roster_prints_in_an_ascii_locale(adepts, tmp_path):
    env = {"PYTHONIOENCODING": "ascii", "FLEET_HOME": str(tmp_path)}
    done = subprocess.run([fleet_program(), "roster"], env=env, capture_output=True, check=True)
    assert done.stdout.decode().splitlines()[1:] == EXPECTED[1:]


@pytest.mark.parametrize("path", [".git/config", ".env", "adepts/link.md", "secrets.yml"])
def test_a_workpad_that_is_a_whole_repository_shows_no_hidden_file_but_markdown(repo, path):
    for name in (".env", ".github/guide.md", "adepts/CLAUDE.md"):
        commit(repo, name)
    (repo / ".gitignore").write_text("secrets.yml\n")
    (repo / "secrets.yml").write_text("key: quokka\n")
    (repo / "adepts/link.md").symlink_to("../.env")
    assert operations.document(Pad.at(repo), ".github/guide.md")["text"]
    with pytest.raises(Problem, match="hidden"):
        operations.document(Pad.at(repo), path)


def test_a_workpad_that_git_ignores_shows_its_files(repo):
    commit(repo, "notes/adepts/CLAUDE.md")
    git(repo, "rm", "-r", "--cached", "notes")
    (repo / ".gitignore").write_text("notes/\n")
    (repo / "notes/schema.sql").write_text("create table cents;\n")
    assert "cents" in operations.document(Pad.at(repo / "notes"), "schema.sql")["text"]
