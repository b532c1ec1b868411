import hashlib
import json
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from handoffs.models import Snapshot


class Command(BaseCommand):
    help = "Check every snapshot against its checksum."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        rows = Snapshot.objects.exclude(state=Snapshot.State.PURGED)
        checked, damaged = 0, []
        for pk, raw, digest in rows.values_list("pk", "raw", "sha256").iterator(chunk_size=100):
            checked += 1
            if hashlib.sha256(raw).hexdigest() != digest:
                damaged.append(pk)
        found = json.dumps({"checked": checked, "damaged": damaged})
        self.stdout.write(
            found if options["json"] else f"{checked} checked, {len(damaged)} damaged."
        )
        if damaged:
            raise CommandError(f"Restore these snapshots from a backup: {damaged}")
