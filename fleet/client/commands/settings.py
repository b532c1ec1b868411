"""The settings that are kept in FLEET_HOME. These commands need no server."""

import os
import sys
from contextlib import suppress

from fleet.client.output import Options, read_text, show, show_table
from fleet.client.parser import arg, command
from fleet.errors import Problem
from fleet.home import host_name, kept_settings, setting

NAME = arg("name", help="as `fleet settings list` gives it")
HIDDEN = "(hidden)"


@command("settings list")
def list_settings(options: Options) -> None:
    """List each setting, with its value in this shell and where that comes from."""
    from fleet.client import settings

    stored = kept_settings()
    values = settings.loaded_with({})
    given = {name: setting(name) for name in values if setting(name)}
    with suppress(Problem):  # some defaults follow from other settings
        values = settings.loaded_with(given)
    rows = []
    for name, loaded in sorted((values | {"FLEET_HOST": host_name()} | given).items()):
        source = "environment" if os.environ.get(name) else "kept" if name in stored else "default"
        value = HIDDEN if loaded and settings.is_secret(name) else str(loaded or "")
        rows.append({"name": name, "value": value, "source": source})
    show_table(options, rows, "name", "value", "source", empty="")


@command(
    "settings set",
    NAME,
    arg("value", nargs="?", help="leave it out to be asked, or to give it on standard input"),
)
def set_setting(options: Options) -> None:
    """Keep a setting, in a file that only you can read. The environment wins over it."""
    from getpass import getpass

    from fleet.client import identity, settings

    identity.require_a_person()
    name = settings.name_of(options.name)
    value = options.value
    if value in (None, "-"):
        value = getpass(f"{name}: ") if sys.stdin.isatty() else read_text("-", "The value")
    if not value.strip() or "\0" in value:
        detail = f"Give {name} a value. For its default: fleet settings unset {name}"
        raise Problem("bad-environment", detail)
    settings.keep({name: value.strip()})
    show(options, {"name": name, "changed": True}, text=f"{name} is kept. {outlook(name)}")


@command("settings unset", NAME)
def unset_setting(options: Options) -> None:
    """Forget a setting that was kept."""
    from fleet.client import identity, settings

    identity.require_a_person()
    name = settings.name_of(options.name)
    was_kept = name in kept_settings()
    settings.forget(name)
    said = f"{name} is no longer kept. {outlook(name)}"
    if not was_kept:
        said = f"Nothing changed. {name} was not kept."
    show(options, {"name": name, "changed": was_kept}, text=said)


def outlook(name: str) -> str:
    if os.environ.get(name):
        return "But this shell sets it too, and that wins in whatever you start here."
    if name == "FLEET_ALERT_URLS":
        return "That needs no restart. To try it: fleet alerts test"
    return "A running service takes that up when it is restarted: fleet service restart"
