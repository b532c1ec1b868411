"""`fleet install --mcp` registers our server beside the user's own, and uninstalling takes it out."""

import json
import tomllib

import pytest

from tests.support.documents import commit, git

THEIRS = {
    "claude": (
        ".claude.json",
        '{\n  "mcpServers": {\n    "db": {\n      "command": "db"\n    }\n  }\n}\n',
    ),
    "codex": (
        ".codex/config.toml",
        '# Mine\nmodel = "o9"  # fast\n\n[mcp_servers.db]\ncommand = "db"\n',
    ),
    "gemini": (
        ".gemini/settings.json",
        '{\n  // Mine\n  "mcpServers": {"db": {"command": "db"}}\n}\n',
    ),
}
OURS = "--agents-of"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("runtime", THEIRS)
def test_the_users_own_servers_and_comments_outlast_install_and_uninstall(fleet, tmp_path, runtime):
    name, theirs = THEIRS[runtime]
    path = write(tmp_path / "home" / name, theirs)

    for _ in range(2):
        assert f"Registered the MCP server in {path}" in fleet("install", runtime, "--mcp")
    fleet("install", runtime)
    assert path.read_text().count(OURS) == 1
    assert str(tmp_path / "state") in path.read_text()

    assert "Removed the MCP server" in fleet("uninstall", runtime)
    assert "".join(path.read_text().split()) == "".join(theirs.split())


@pytest.mark.parametrize("runtime", THEIRS)
def test_a_project_is_left_as_it_was_found(fleet, repo, runtime):
    fleet("install", runtime, "--project", repo, "--mcp")
    assert git(repo, "status", "--porcelain") == ""

    fleet("uninstall", runtime, "--project", repo)

    assert sorted(path.name for path in repo.iterdir()) == [".git", "cart.py"]
    assert "mcp" not in (repo / ".git/info/exclude").read_text()


@pytest.mark.parametrize(
    "theirs",
    [
        '\ufeffmodel = "o9"\r\n[mcp_servers.db]\r\ncommand = "db"\r\n',
        'mcp_servers = {db = {command = "db"}}\nmodel = "o9"',
        'mcp_servers.db.command = "db"\nmodel = "o9"\n',
        '[mcp_servers.db]\ncommand = "db"\n[tui]\ntheme = "x"\n[mcp_servers.web]\ncommand = "web"',
    ],
)
def test_codexs_settings_mean_the_same_however_they_are_spelled(fleet, tmp_path, theirs):
    path = write(tmp_path / "home/.codex/config.toml", theirs)

    def meaning():
        return tomllib.loads(path.read_text("utf-8-sig"))

    before = meaning()
    fleet("install", "codex", "--mcp")
    installed = meaning()
    assert OURS in installed["mcp_servers"].pop("fleet")["args"]
    assert installed == before
    fleet("uninstall", "codex")
    assert meaning() == before


def test_claudes_moved_folder_gets_the_server(fleet, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))

    fleet("install", "claude", "--mcp")

    assert "fleet" in json.loads((tmp_path / "moved/.claude.json").read_text())["mcpServers"]
    settings = json.loads((tmp_path / "moved/settings.json").read_text())
    assert "mcp__fleet" in settings["permissions"]["allow"]


@pytest.mark.parametrize(
    ("theirs", "code"),
    [
        ('[mcp_servers.fleet]\ncommand = "ships"\n', "mcp-name-taken"),
        ("[mcp_servers.fleet]\nargs = 3\n", "mcp-name-taken"),
        ("[mcp_servers\n", "settings-unreadable"),
        ("mcp_servers = 3\n", "settings-unreadable"),
    ],
)
def test_a_refusal_comes_before_anything_is_written(fleet, tmp_path, theirs, code):
    path = write(tmp_path / "home/.codex/config.toml", theirs)

    assert code in fleet("install", "codex", "--mcp", code=1)
    fleet("uninstall", "codex")

    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == theirs


def test_a_tracked_list_of_servers_gets_no_path_of_this_machine(fleet, repo):
    commit(repo, ".mcp.json", "{}")

    said = fleet("install", "claude", "--project", repo, "--mcp", code=1)

    assert "fleet install claude --mcp" in said
    assert git(repo, "status", "--porcelain", "--ignored") == ""
