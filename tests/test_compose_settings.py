"""What an operator puts into `.env` reaches the containers."""

import re
import subprocess

import yaml

from tests.support import ROOT, need

SOURCES = ("fleet/config/settings.py", "fleet/environment.py")
# Compose and `fleet backup` set the first two, and no container runs `fleet up`.
NOT_THE_OPERATORS = {"FLEET_URL", "FLEET_BACKUP_FILE", "FLEET_PORT"}


def test_compose_forwards_every_setting(tmp_path):
    program = need("docker-compose", "micromamba create -p DIR -c conda-forge docker-compose")
    source = "".join((ROOT / name).read_text() for name in SOURCES)
    names = set(re.findall(r'\(\s*"(FLEET_\w+)"', source)) - NOT_THE_OPERATORS
    assert "FLEET_RETENTION_DAYS" in names
    lines = [f"{name}=chosen" for name in (*names, "POSTGRES_PASSWORD", "REDIS_PASSWORD")]
    (tmp_path / ".env").write_text("\n".join(lines))

    command = [
        program,
        "--project-directory",
        tmp_path,
        "-f",
        ROOT / "docker-compose.yml",
        "config",
    ]
    services = yaml.safe_load(subprocess.check_output(command, env={}))["services"]
    for part in ("web", "worker"):
        given = services[part]["environment"]
        missing = sorted(name for name in names if given.get(name) != "chosen")
        assert not missing, "Add them to x-environment in docker-compose.yml."
