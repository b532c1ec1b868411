"""Which settings there are, and whether values will do. The service's own settings module says."""

import os
import runpy
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from fleet.errors import Problem
from fleet.home import changing_settings, kept_settings

MODULE = Path(__file__).parents[1] / "config/settings.py"
OTHERS = ("DATABASE_URL", "REDIS_URL")
SECRET = (*OTHERS, "FLEET_ALERT_URLS", "FLEET_WEBHOOK_URL")
SECRET_ENDINGS = ("_SECRET", "_KEY")


def loaded_with(values: Mapping[str, str]) -> dict[str, Any]:
    """Each setting that can be kept, as a service with only these values would have it."""
    with (
        tempfile.TemporaryDirectory() as empty_home,
        patch.dict(os.environ, values, clear=True, FLEET_HOME=empty_home),
    ):
        found = runpy.run_path(str(MODULE))
    del found["FLEET_HOME"]
    return {name: found[name] for name in found if name.startswith("FLEET_") or name in OTHERS}


def is_secret(name: str) -> bool:
    return name in SECRET or name.endswith(SECRET_ENDINGS)


def name_of(typed: str) -> str:
    """`alert-urls` will do for FLEET_ALERT_URLS. What is refused is not quoted: it may hold a value."""
    from difflib import get_close_matches

    names = loaded_with({})
    name = typed.upper().replace("-", "_")
    for candidate in (name, f"FLEET_{name}"):
        if candidate in names or candidate in kept_settings():
            return candidate
    if name == "FLEET_HOME":
        detail = "FLEET_HOME says where settings are kept, so only the environment can give it."
    else:
        guesses = "".join(f" Did you mean {each}?" for each in get_close_matches(name, names, 1))
        detail = f"There is no such setting.{guesses} `fleet settings list` names them all."
    raise Problem("no-such-setting", detail)


def keep(values: Mapping[str, str]) -> None:
    with changing_settings() as settings:
        settings.update(values)
        loaded_with(settings)


def forget(name: str) -> None:
    """Refused if another setting needs it. Settings that were unusable already may always go."""
    with changing_settings() as settings:
        were_usable = False
        with suppress(Problem):
            were_usable = bool(loaded_with(settings))
        settings.pop(name, None)
        if were_usable:
            loaded_with(settings)
