import shlex

import pytest

from fleet.terminal.recipes import Recipe


@pytest.mark.parametrize(
    "flag",
    [
        "--api-key hunter2",
        "--auth-token=hunter2",
        "-c model_providers.own.experimental_bearer_token=hunter2",
        "-c mcp_servers.db.env.DSN=hunter2",
        """--settings '{"env": {"ANYTHING": "hunter2"}}'""",
        """--mcp-config a.json '{"mcpServers": {"x": {"headers": {"X-Own": "hunter2"}}}}'""",
        "--proxy https://me:hunter2@proxy.example",
        "--append-system-prompt 'Use sk-0123456789abcdefghij'",
        f"--registry npm_{'a1' * 18}",
    ],
)
def test_a_flag_with_a_secret_is_withheld_whole(flag):
    recipe = Recipe(["cli", "--model", "big", *shlex.split(flag), "--yolo"], {})

    assert recipe.storable_command == ["cli", "--model", "big", "--yolo"]
    assert recipe.withheld_flags == [flag.replace("=", " ").split()[0]]


def test_ordinary_flags_are_kept():
    line = (
        "cli -c model_auto_compact_token_limit=9000 --add-dir /src/keys /src/env --settings a.json"
    )

    assert Recipe(line.split(), {}).storable_command == line.split()


def test_only_the_variables_that_name_places_are_stored():
    places = {"PATH": "/bin", "HOME": "/home/me", "CODEX_HOME": "/codex"}

    assert Recipe(["cli"], places | {"OPENAI_API_KEY": "hunter2"}).storable_env == places
