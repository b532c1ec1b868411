from django.urls import path

from handoffs.views import archive, cycle, drafts, rescues, usage

urlpatterns = [
    path("log/", archive.log, name="log"),
    path("compare/", archive.compare, name="compare"),
    path("questions/", archive.questions, name="questions"),
    path("spools/", archive.spool_list, name="spools"),
    path("sessions/<int:pk>/", archive.session_page, name="session"),
    path("snapshots/<int:pk>/", archive.snapshot_page, name="snapshot"),
    path("snapshots/<int:pk>/raw/", archive.snapshot_raw, name="snapshot-raw"),
    path("snapshots/<int:pk>/adepts/", archive.snapshot_adepts, name="snapshot-adepts"),
    path("snapshots/<int:pk>/purge/", archive.purge_snapshot, name="purge"),
    path("rescues/", rescues.rescue_list, name="rescues"),
    path("rescues/<int:pk>/", rescues.rescue_page, name="rescue"),
    path("findings/<int:pk>/", archive.resolve_finding, name="finding"),
    path("usage/", usage.usage_page, name="usage"),
    path("drafts/", drafts.drafts, name="drafts"),
    path("drafts/<int:pk>/", drafts.draft_page, name="draft"),
    path("handoffs/attention/", cycle.attention, name="handoff-attention"),
    path("handoffs/figures/", cycle.figures, name="handoff-figures"),
    path("handoffs/controls/", cycle.fleet_controls, name="fleet-controls"),
    path("handoffs/<int:pk>/", cycle.show_or_settle, name="handoff"),
    path("handoffs/<int:pk>/", cycle.show_or_settle, name="act-on-handoff"),
    path("autopilot/", cycle.set_autopilot, name="autopilot"),
    path("gates/", cycle.change_gate, name="gates"),
    path("agents/<slug:name>/log/", cycle.agent_log, name="agent-log"),
    path("agents/<slug:name>/controls/", cycle.agent_controls, name="agent-controls"),
    path("agents/<slug:name>/briefing/", cycle.briefing_page, name="briefing"),
    path("agents/<slug:name>/handoff/", cycle.request_handoff, name="request-handoff"),
    path("agents/<slug:name>/wake/", cycle.wake, name="wake"),
    path("agents/<slug:name>/memory/", cycle.change_memory, name="memory"),
]
