import json
import re
import tomllib

import pytest

from fleet import install
from fleet.install.skills import all_skills
from fleet.terminal import runtimes, settings_files
from fleet.terminal.permissions import SKILL_STEPS
from fleet.terminal.runtime import Skill
from tests.support.documents import commit, git
from tests.support.worktrees import write_json

THEIRS = {
    "model": "opus",
    "env": {},
    "statusLine": {"type": "command", "command": "cat >/dev/null; echo 'my line'"},
    "permissions": {"allow": ["Bash(make:*)"], "deny": []},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify-send done"}]}]},
}


@pytest.fixture
def settings_file(repo):
    (repo / ".claude").mkdir()
    (path := repo / ".claude/settings.local.json").write_text("\ufeff" + json.dumps(THEIRS))
    return path


def test_install_keeps_the_users_settings_is_idempotent_and_is_undone(fleet, repo, settings_file):
    fleet("install", "claude", "--project", repo)
    once = settings_file.read_text()
    fleet("install", "claude", "--project", repo)
    assert settings_file.read_text() == once
    merged = json.loads(once)
    assert merged["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert merged["hooks"]["Stop"][1]["hooks"][0]["command"].startswith("/")
    assert "Edit(/.fleet/restart/**)" in merged["permissions"]["allow"]
    fleet("uninstall", "claude", "--project", repo)
    assert json.loads(settings_file.read_text()) == THEIRS
    assert list((repo / ".claude").iterdir()) == [settings_file]


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_git_status_stays_clean_and_uninstall_leaves_nothing(fleet, repo, runtime):
    before = (repo / ".git/info/exclude").read_text()
    fleet("install", runtime, "--project", repo)
    assert git(repo, "status", "--porcelain") == ""
    [skill] = [path for path in repo.rglob("*") if path.is_file() and "fleet-handoff" in str(path)]
    text = tomllib.loads(skill.read_text())["prompt"] if runtime == "gemini" else skill.read_text()
    assert "## 11" in text
    assert "stranger" in text
    fleet("uninstall", runtime, "--project", repo)
    assert sorted(path.name for path in repo.iterdir()) == [".git", "cart.py"]
    assert (repo / ".git/info/exclude").read_text() == before


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize("runtime", ["claude", "gemini"])
def test_skills_that_we_have_no_more_go_and_the_users_own_stay(fleet, repo, runtime, command):
    body = "# Hand off: clear\n\nFleet Handoffs says:\n\n    fleet handoff begin --action clear\n"
    former = Skill("fleet-clear", "Clear.", body)
    install.install(runtimes.get(runtime), repo, [*all_skills(), former])
    name, text = runtimes.get(runtime).skill_file(Skill("fleet-mine", "Mine.", "Count the ships."))
    (repo / name).parent.mkdir(exist_ok=True)
    (repo / name).write_text(text)

    fleet(command, runtime, "--project", repo)

    assert (repo / name).read_text() == text
    files = [path for path in (repo / f".{runtime}").rglob("*") if path.is_file()]
    assert [path for path in files if "fleet-clear" in f"{path} {path.read_text()}"] == []


def test_a_matcher_that_a_user_gave_our_hook_is_not_left_without_hooks(fleet, repo, settings_file):
    fleet("install", "claude", "--project", repo)
    settings = json.loads(settings_file.read_text())
    settings["hooks"]["PreToolUse"][-1]["matcher"] = "Bash"
    settings_file.write_text(json.dumps(settings))
    fleet("uninstall", "claude", "--project", repo)
    assert json.loads(settings_file.read_text()) == THEIRS


def test_broken_or_tracked_settings_are_refused_and_left_alone(fleet, repo, settings_file):
    settings_file.write_text("{ nope")
    assert "is not JSON" in fleet("install", "claude", "--project", repo, code=1)
    assert settings_file.read_text() == "{ nope"
    commit(repo, ".codex/hooks.json", "{}")
    assert "fleet install codex" in fleet("install", "codex", "--project", repo, code=1)


def test_print_writes_nothing(fleet, tmp_path):
    printed = json.loads(fleet("install", "claude", "--print"))
    assert len(printed["hooks"]["SessionStart"][0]["hooks"]) == 8
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("runtime", "variable", "settings"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ],
)
def test_a_moved_folder_is_honoured(fleet, tmp_path, monkeypatch, runtime, variable, settings):
    moved = tmp_path / "moved"
    monkeypatch.setenv(variable, str(moved))
    assert str(moved / settings) in fleet("install", runtime)
    assert "hooks" in json.loads((moved / settings).read_text())
    assert not (tmp_path / f"home/.{runtime}").exists()
    fleet("uninstall", runtime)
    assert list(moved.iterdir()) == []


def test_every_command_that_a_skill_names_is_allowed_unless_it_directs_other_agents():
    texts = "\n".join(skill.body for skill in all_skills())
    named = re.findall(r"/fleet'? ([a-z]+(?: [a-z]+)?)", texts)
    assert len(named) > 10
    assert set(named) - set(SKILL_STEPS) == {
        *("agent list", "ask", "asks list", "asks show"),
        *("handoff request", "send", "task add", "task list", "transfer", "wait"),
    }


COMMENTED = [
    '// Mine\n{\n  // Dark at night\n  "ui": {"theme": "a // b"} // for now, at least\n}\n',
    """{
  "hooks": { /* first */
    "AfterAgent": [
      {"hooks": [{"type": "command", "command": "beep"}]} // when it is done
    ]
  },
  "skills": {"disabled": [
    "old", // too slow
    "older"
  ]}
}""",
]


@pytest.mark.parametrize("text", COMMENTED)
def test_comments_in_geminis_settings_stay_where_they_are(fleet, repo, text):
    path = repo / ".gemini/settings.json"
    path.parent.mkdir()
    path.write_text(text)
    fleet("install", "gemini", "--project", repo)
    comments = re.findall(r"(?<!a )(?://|/\*).*", text)
    assert re.findall(r"(?<!a )(?://|/\*).*", path.read_text()) == comments
    assert "BeforeTool" in settings_files.read(path, allow_comments=True)["hooks"]
    fleet("uninstall", "gemini", "--project", repo)
    assert path.read_text() == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        '{\n  "model": "a, }",\n}\n',
        '{\n  "plugin": [\n    "mine", // a, b\n  ],\n  "agent": {"plan": {"steps": 3,},}, /* , */\n}',
    ],
)
def test_opencodes_trailing_commas_are_read_and_kept(fleet, repo, text, line_end):
    path = repo / "opencode.jsonc"
    content = text.replace("\n", line_end).encode()
    path.write_bytes(content)
    theirs = settings_files.read(path, allow_comments=True)
    fleet("install", "opencode", "--project", repo)
    both = settings_files.read(path, allow_comments=True)
    assert both["plugin"].pop()[0].endswith("opencode.js")
    assert both == {"plugin": []} | theirs
    fleet("uninstall", "opencode", "--project", repo)
    assert path.read_bytes() == content


def test_a_hook_and_a_rule_that_look_like_ours_stay_the_users(fleet, repo, settings_file):
    lookalikes = [
        "starfleet hook guard",
        "fleet hook guard",
        "/bin/fleet hook /x claude Stop && say",
    ]
    theirs = {
        "permissions": {"allow": ["Bash(fleet search:*)"]},
        "hooks": {"Stop": [{"hooks": [{"command": command} for command in lookalikes]}]},
    }
    settings_file.write_text(json.dumps(theirs))

    fleet("install", "claude", "--project", repo)
    fleet("install", "claude", "--project", repo)
    assert json.loads(settings_file.read_text())["hooks"]["Stop"][0] == theirs["hooks"]["Stop"][0]
    fleet("uninstall", "claude", "--project", repo)

    assert json.loads(settings_file.read_text()) == theirs


def test_a_skill_that_the_user_turned_off_stays_off(fleet, repo):
    theirs = {"skills": {"disabled": ["fleet-tracking"]}}
    path = write_json(repo / ".gemini/settings.json", theirs)

    fleet("install", "gemini", "--project", repo)
    fleet("uninstall", "gemini", "--project", repo)

    assert json.loads(path.read_text()) == theirs


@pytest.mark.parametrize("name", ["[locale]", "what?", "a*b", "back\\slash"])
def test_nothing_reaches_git_from_a_folder_named_like_a_pattern(fleet, repo, name):
    project = repo / "apps" / name
    project.mkdir(parents=True)

    fleet("install", "claude", "--project", project)

    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("runtime", runtimes.CHOICES)
@pytest.mark.parametrize("leaves_first", ["state", "second"])
def test_two_homes_share_a_worktree_and_each_takes_out_only_its_own(
    fleet, repo, monkeypatch, tmp_path, runtime, leaves_first
):
    def as_home(name, verb):
        monkeypatch.setenv("FLEET_HOME", str(tmp_path / name))
        fleet(verb, runtime, "--project", repo)

    def homes():
        text = (repo / runtimes.get(runtime).settings_file).read_text()
        return {name for name in ("state", "second") if f" hook {tmp_path / name} " in text}

    for name in ("state", "second", "state"):
        as_home(name, "install")
    assert homes() == {"state", "second"}
    files = sorted(repo.rglob("*"))

    as_home(leaves_first, "uninstall")
    [stays] = homes()
    assert stays != leaves_first
    assert (sorted(repo.rglob("*")), git(repo, "status", "--porcelain")) == (files, "")

    as_home(stays, "uninstall")
    assert sorted(path.name for path in repo.iterdir()) == [".git", "cart.py"]


def test_the_hooks_of_a_home_that_is_gone_are_replaced(fleet, repo, monkeypatch, tmp_path):
    fleet("install", "claude", "--project", repo)
    (tmp_path / "state").rename(tmp_path / "moved")
    monkeypatch.setenv("FLEET_HOME", str(tmp_path / "moved"))

    fleet("install", "claude", "--project", repo)

    assert str(tmp_path / "state") not in (repo / ".claude/settings.local.json").read_text()
