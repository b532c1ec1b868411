import json
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from adepts.models import Workpad
from fleet.management.database import require_migrated
from fleet.models import Agent


class Command(BaseCommand):
    help = "Print this host's worktrees and workpads as JSON, for `fleet uninstall`."

    def handle(self, *args: Any, **options: Any) -> str:
        require_migrated()
        worktrees = Agent.objects.filter(host=settings.FLEET_HOST).exclude(worktree="")
        workpads = Workpad.objects.filter(host=settings.FLEET_HOST)
        places = {
            "worktrees": list(worktrees.values_list("worktree", flat=True)),
            "workpads": list(workpads.values_list("path", flat=True)),
        }
        return json.dumps(places)
