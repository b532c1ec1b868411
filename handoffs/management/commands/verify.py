import hashlib
import json
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from fleet.client import progress
from fleet.management.database import migrate_backup, require_migrated
from handoffs.models import Snapshot


class Command(BaseCommand):
    help = "Check every snapshot against its checksum."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true")
        parser.add_argument("--backup", action="store_true", help="those of FLEET_BACKUP_FILE")

    def handle(self, *args: Any, **options: Any) -> None:
        if options.get("backup"):
            migrate_backup()
            database, mend = "backup", "Use another backup for these snapshots"
        else:
            require_migrated()
            database, mend = "default", "Restore these snapshots from a backup"
        kept = Snapshot.objects.using(database).exclude(state=Snapshot.State.PURGED)
        damaged = []
        with progress.working("Checking snapshots", kept.count()) as work:
            for pk, raw, digest in kept.values_list("pk", "raw", "sha256").iterator(chunk_size=100):
                work.done += 1
                if hashlib.sha256(raw).hexdigest() != digest:
                    damaged.append(pk)
        checked = work.done

        if options["json"]:
            self.stdout.write(json.dumps({"checked": checked, "damaged": damaged}))
        else:
            self.stdout.write(f"{checked} checked, {len(damaged)} damaged.")
        if damaged:
            raise CommandError(f"{mend}: {damaged}")
