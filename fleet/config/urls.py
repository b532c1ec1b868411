from django.urls import include, path

from fleet.api.operations import build_api

# Each module declares the operations of one feature.
OPERATIONS = [
    "fleet.api.access",
    "fleet.api.adoption",
    "fleet.api.agents",
    "fleet.api.alerts",
    "fleet.api.attention",
    "fleet.api.changes",
    "fleet.api.recovery",
    "fleet.api.sends",
    "fleet.api.teams",
    "adepts.api",
    "handoffs.api.snapshots",
    "handoffs.api.cycle",
    "handoffs.api.review",
    "handoffs.api.memory",
    "handoffs.api.spools",
    "handoffs.api.transfers",
    "handoffs.api.transcripts",
    "handoffs.api.usage",
    "handoffs.api.status",
    "handoffs.api.rescues",
    "handoffs.api.asks",
]
api = build_api(OPERATIONS)

urlpatterns = [
    path("api/v1/", api.urls),
    path("", include("fleet.urls")),
    path("", include("adepts.urls")),
    path("", include("handoffs.urls")),
]
