"""Which database is this home's. A shell may export the `DATABASE_URL` of any other project."""

from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from fleet import access
from fleet.access import own_token
from fleet.errors import Problem
from fleet.home import SQLITE_FILE, write_file
from fleet.models import Token


def address_file() -> Path:
    """Only a home whose database is PostgreSQL has one."""
    return Path(settings.FLEET_HOME, "database-address")


def address() -> str:
    """Without the user and the password, which may change."""
    given = connection.settings_dict
    return f"{given['HOST']}:{given['PORT'] or 5432}/{given['NAME']}"


def remember() -> None:
    if settings.DATABASE_URL:
        write_file(address_file(), address() + "\n")
    else:
        address_file().unlink(missing_ok=True)


def refuse_if_left_behind() -> None:
    """After a move to PostgreSQL, the SQLite file is out of date."""
    if not settings.DATABASE_URL and address_file().exists():
        raise not_this_homes("DATABASE_URL is not set")


def refuse_if_foreign() -> None:
    """One that has our tables beside others' holds a fleet's data, so it still opens."""
    if not settings.DATABASE_URL:
        return
    recorder = MigrationRecorder(connection)
    if ("handoffs", "0001_initial") in recorder.applied_migrations():
        return
    ours = {*connection.introspection.django_table_names(), recorder.Migration._meta.db_table}
    theirs = sorted(set(connection.introspection.table_names()) - ours)
    if theirs:
        detail = (
            f"DATABASE_URL names {address()}, which holds another program's tables, such as "
            f"{theirs[0]}. Unset it, or name a database that is for Fleet Handoffs alone."
        )
        raise Problem("foreign-database", detail)


def refuse_unless_this_homes() -> None:
    """A new home takes any. At a new address, its own is known by the operator's token."""
    refuse_if_left_behind()
    refuse_if_foreign()
    if not settings.DATABASE_URL or not evidence().exists() or remembered() == address():
        return
    has_tokens = Token._meta.db_table in connection.introspection.table_names()
    if not has_tokens or not Token.objects.filter(digest=access.digest(own_token.read())).exists():
        raise not_this_homes(f"DATABASE_URL names {address()}")


def evidence() -> Path:
    """The file that says which database the home has."""
    return address_file() if address_file().exists() else Path(settings.FLEET_HOME, SQLITE_FILE)


def remembered() -> str:
    return address_file().read_text().strip() if address_file().exists() else "SQLite"


def not_this_homes(what_is_set: str) -> Problem:
    detail = (
        f"This home keeps its data in {remembered()}, but {what_is_set}. Correct that, or move "
        f"the data with `fleet backup` and `fleet restore`. To do without it, move {evidence()} away."
    )
    return Problem("other-database", detail)
