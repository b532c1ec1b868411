"""`fleet uninstall --all` leaves a home and a repository as they were, and names what it keeps."""

import json
import sys

from fleet.repo.git import git
from fleet.terminal import runtimes
from tests.support.documents import repository
from tests.support.laptop import Laptop
from tests.support.strays import Stray, usual_socket

THEIR_SETTINGS = {"model": "opus", "statusLine": {"type": "command", "command": "date"}}


def contents(home):
    """A look at a worktree refreshes git's index, and the stand-in keeps its own conversations."""
    return {
        path: (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in home.rglob("*")
        if path.name != "index" and not path.is_relative_to(home / ".stand-in")
    }


def test_a_home_and_its_repositories_are_as_they_were():
    with Laptop() as laptop:
        if sys.platform == "linux":
            laptop.with_systemd()
        home = laptop.user_home
        shop, site, notes = (repository(home / name) for name in ("shop", "site", "notes"))
        for name, text in {
            ".claude/settings.json": json.dumps(THEIR_SETTINGS, indent=4),
            ".codex/config.toml": '# Mine\nmodel = "gpt"\n',
            ".config/git/ignore": "*.log\n",
            ".tmux.conf": "set -g mouse on\n",
            "work-claude/CLAUDE.md": "Be brief.\n",
            "site/.fleet/run.json": "{}",  # an editor's
        }.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        stray = Stray(laptop, socket=usual_socket(laptop, "default"), worktree=shop)
        before = contents(home)
        in_tmux = stray.tmux("show", "-g", ";", "list-keys")

        laptop.fleet("adopt", "--all", "--yes")
        laptop.fleet("tmux", "install")
        laptop.fleet("agent", "add", "scribe", "--runtime", "manual", "--worktree", notes)
        for runtime in runtimes.built_in():
            if runtime.mcp_file:
                laptop.fleet("install", runtime.name, "--mcp")
                laptop.fleet("install", runtime.name, "--project", site)
        laptop.fleet("install", "claude", CLAUDE_CONFIG_DIR=str(home / "work-claude"))
        git(shop, "worktree", "add", "--detach", str(home / "removed"))
        laptop.fleet("install", "claude", "--project", home / "removed")
        git(shop, "worktree", "remove", "--force", str(home / "removed"))
        laptop.fleet("handoff", "request", "shop", "--wait")
        assert len(contents(home)) > len(before) + 100

        said = laptop.fleet("uninstall", "--all")
        assert sorted(contents(home).items() ^ before.items()) == []
        assert stray.tmux("show", "-g", ";", "list-keys") == in_tmux
        assert f"{laptop.home}: the database" in said and not laptop.healthy()
        stray.shows("ready")
        assert laptop.fleet("uninstall", "--all", "--json")["removed"] == []


def test_what_was_never_taken_in_is_kept_and_one_failure_stops_nothing_else():
    with Laptop() as laptop:
        shop = repository(laptop.folder / "shop")
        for runtime in ("claude", "codex"):
            laptop.fleet("install", runtime, "--project", shop)
        (shop / ".claude/settings.local.json").write_text("{")
        staged = shop / ".fleet/restart/builder.md"
        staged.parent.mkdir(parents=True)
        staged.write_text("The plan.")

        said = laptop.fleet("uninstall", "--all", code=1)
        assert "settings.local.json is not JSON" in said and f"{staged}: an agent wrote it" in said
        assert staged.exists() and not (shop / ".codex").exists()
