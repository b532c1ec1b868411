from django.urls import include, path

from fleet.api.base import build_api

api = build_api(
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
    "handoffs.api.log",
    "handoffs.api.rescues",
    "handoffs.api.asks",
)

urlpatterns = [
    path("api/v1/", api.urls),
    path("", include("fleet.urls")),
    path("", include("adepts.urls")),
    path("", include("handoffs.urls")),
]
