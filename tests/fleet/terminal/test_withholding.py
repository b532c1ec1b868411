import shlex

import pytest

from fleet.terminal import recipes, withholding


@pytest.fixture(autouse=True)
def new_worker(monkeypatch):
    monkeypatch.setattr(withholding, "values", {})


@pytest.mark.parametrize(
    "flag",
    [
        "--api-key hunter2",
        "--auth-token=hunter2",
        "--setenv DB_PASS hunter2",
        "--setenv HEROKU hunter2b4e1f0a9c8d7e6f5a4b3c2d1e0",
        "--env=DB_PASS=hunter2",
        "-c model_providers.own.experimental_bearer_token=hunter2",
        "-c mcp_servers.db.env.DSN=hunter2",
        """--settings '{"env": {"ANYTHING": "hunter2"}}'""",
        """--mcp-config a.json '{"mcpServers": {"x": {"headers": {"X-Own": "hunter2"}}}}'""",
        "--proxy https://me:hunter2@proxy.example",
        "--append-system-prompt 'Use sk-hunter2Qm789aBcdEfghijKlm4nOpq'",
        f"--registry npm_hunter2{'aQ1x7' * 6}",
    ],
)
def test_a_flags_secret_is_stored_as_a_mark_that_only_memory_fills_in(flag):
    command = ["cli", "--model", "big", *shlex.split(flag), "--yolo"]

    stored = withholding.from_command(command)

    assert "hunter2" not in str(stored)
    assert recipes.withheld_flags(stored) == [flag.replace("=", " ").split()[0]]
    assert list(map(withholding.filled_in, stored)) == command


@pytest.mark.parametrize(
    "flags",
    [
        "-c model_auto_compact_token_limit=9000 --add-dir /src/keys /src/env --settings a.json",
        "-c model_providers.own.env_key=OWN_API_KEY --env=AWS_PROFILE=staging",
        "--disallowedTools 'Bash(touch:*)' 'Bash(kubectl get secret:*)' 'Read(./.env)'",
        "--deny-tool 'shell(gh auth token:*)' --secret-env-vars DB_PASS",
        """--settings '{"permissions": {"deny": ["Bash(pass:*)", "Bash(vault read secret:*)"]}}'""",
    ],
)
def test_ordinary_flags_and_deny_lists_are_kept(flags):
    command = ["cli", *shlex.split(flags)]

    assert withholding.from_command(command) == command


def test_variables_are_withheld_by_their_name_or_their_look(tmp_path):
    plain = {
        "AWS_PROFILE": "read-only",
        "PATH": f"/nix/store/0c7g3k1m9x2v5b8n4q6w1z3y7h2j9d4f-git/bin:{tmp_path}",
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path),
        "GIT_AUTHOR_NAME": "Ada",
        "MAX_THINKING_TOKENS": "31999",
        "ANTHROPIC_MODEL": "claude-opus-4-1-20250805",
        "KEYTIMEOUT": "1",
        "NIX_LDFLAGS": "-L/nix/store/0c7g3k1m9x2v5b8n4q6w1z3y7h2j9d4f-zlib/lib",
        "CLAUDE_CODE_API_KEY_HELPER_TTL_MS": "3600000",
    }
    secret = {
        "OPENAI_API_KEY": "hunter",
        "PGPASSWORD": "1234",
        "AWS_SECRET_ACCESS_KEY": "/JalrXUtnFEMI/K7MDENG",
        "DATABASE_URL": "postgres://me:pw@db/shop",
        "REDIS_URL": "redis://:hunter@localhost:6379/0",
        "DB_PASSWORD": "Xk3:/",
        "API_KEYS": "hunter",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Team: hunter",
        "ODBC": "Server=x;Pwd=hunter",
        "ACME": "9f8e7d6c5b4a39281706f5e4",
    }

    stored = withholding.from_variables(plain | secret)

    assert {name for name in stored if withholding.MARK.fullmatch(stored[name])} == set(secret)
    assert plain.items() <= stored.items()


def test_after_a_restart_only_the_very_same_value_fills_a_mark_in():
    mark = withholding.withhold("hunter2")
    withholding.values.clear()

    withholding.offer(["hunter3"])
    assert withholding.is_missing(mark)
    withholding.offer(["hunter2"])
    assert withholding.filled_in(mark) == "hunter2"
