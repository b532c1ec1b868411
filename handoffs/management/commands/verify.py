import hashlib
import json
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from fleet.management.database import require_migrated
from handoffs.models import Snapshot


class Command(BaseCommand):
    help = "Check every snapshot against its checksum."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        require_migrated()
        kept = Snapshot.objects.exclude(state=Snapshot.State.PURGED)
        checked = 0
        damaged = []
        for pk, raw, digest in kept.values_list("pk", "raw", "sha256").iterator(chunk_size=100):
            checked += 1
            if hashlib.sha256(raw).hexdigest() != digest:
                damaged.append(pk)

        if options["json"]:
            self.stdout.write(json.dumps({"checked": checked, "damaged": damaged}))
        else:
            self.stdout.write(f"{checked} checked, {len(damaged)} damaged.")
        if damaged:
            raise CommandError(f"Restore these snapshots from a backup: {damaged}")
