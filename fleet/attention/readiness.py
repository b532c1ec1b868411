"""Whether the parts that the web process depends on work at this moment."""

import logging
import shutil
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from fleet import clock
from fleet.models import WriteCheck

logger = logging.getLogger(__name__)
LEAST_FREE_BYTES = 1024 * 1024


def database_takes_writes() -> bool:
    """A database whose disk is full still answers reads."""
    try:
        WriteCheck.objects.update_or_create(pk=1, defaults={"written_at": clock.now()})
    except DatabaseError as error:
        logger.error("Not ready: the database cannot be written: %s", error)
        return False
    # A write as small as ours may still fit into the pages that SQLite's files already have.
    folder = Path(connection.settings_dict["NAME"]).parent
    if connection.vendor == "sqlite" and shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
        logger.error("Not ready: the database's disk is full.")
        return False
    return True


def broker_answers() -> bool:
    import redis

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=1) as broker:
            return bool(broker.ping())
    except redis.RedisError as error:
        logger.error("Not ready: the broker does not answer: %s", error)
        return False
