from django.urls import include, path

from fleet.web.declaring import build_api

# Each module declares the operations of one feature.
OPERATIONS = [
    "fleet.access.operations",
    "fleet.agents.operations",
    "fleet.attention.alerts.operations",
    "fleet.attention.operations",
    "fleet.changes.operations",
    "fleet.recovery.operations",
    "fleet.sends.operations",
    "adepts.operations",
    "handoffs.domains.operations",
    "handoffs.snapshots.operations",
    "handoffs.cycle.operations",
    "handoffs.snapshots.review_operations",
    "handoffs.memory.operations",
    "handoffs.snapshots.spool_operations",
    "handoffs.transfers.operations",
    "handoffs.transcripts.operations",
    "handoffs.transcripts.usage_operations",
    "handoffs.board.operations",
    "handoffs.briefing.operations",
    "handoffs.teams.operations",
    "handoffs.tasks.operations",
    "handoffs.queue.operations",
    "handoffs.review.diff_operations",
    "handoffs.review.blame_operations",
]
api = build_api(OPERATIONS)

urlpatterns = [
    path("api/v1/", api.urls),
    path("", include("fleet.urls")),
    path("", include("adepts.urls")),
    path("", include("handoffs.urls")),
]
