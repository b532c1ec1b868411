"""The operator's token in FLEET_HOME, with which the `fleet` command on this host calls us."""

import json
from pathlib import Path

from django.conf import settings

from fleet.home import write_file


def path() -> Path:
    return Path(settings.FLEET_HOME, "client.json")


def read() -> str:
    """Nothing if the file is missing or damaged, so that it is written anew."""
    try:
        return str(json.loads(path().read_bytes())["token"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def write(secret: str) -> None:
    write_file(path(), json.dumps({"url": settings.FLEET_URL, "token": secret}))
