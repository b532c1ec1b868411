from django.urls import path

from fleet.access import views as access
from fleet.agents import views as agents
from fleet.attention import views as attention
from fleet.attention.alerts import views as alerts
from fleet.changes import views as changes
from fleet.recovery import views as recovery
from fleet.sends import views as sends

urlpatterns = [
    path("pulse/", attention.pulse, name="pulse"),
    path("changes/", changes.stream_changes, name="changes"),
    path("adoption/", agents.offer, name="adoption"),
    path("adoption/all/", agents.adopt, name="adopt"),
    path("agents/<slug:name>/", agents.agent_page, name="agent"),
    path("agents/<slug:name>/status/", agents.status, name="agent-status"),
    path("agents/<slug:name>/send-box/", agents.send_box, name="agent-send-box"),
    path("agents/<slug:name>/send/", sends.add_send, name="add-send"),
    path("agents/<slug:name>/answer/", sends.answer, name="answer"),
    path("agents/<slug:name>/lead/", agents.set_lead, name="set-lead"),
    path("agents/<slug:name>/move/", agents.move, name="move-agent"),
    path("agents/<slug:name>/coordinator/", agents.set_coordinator, name="set-coordinator"),
    path("agents/<slug:name>/revive/", recovery.revive, name="revive"),
    path("agents/<slug:name>/recovery/", recovery.set_recovery, name="set-agent-recovery"),
    path("recovery/", recovery.set_recovery, name="set-recovery"),
    path("revive/", recovery.revive_all, name="revive-all"),
    path("episodes/<int:pk>/dismiss/", recovery.dismiss, name="dismiss-episode"),
    path("agents/<slug:name>/pick/", sends.pick_option, name="pick-option"),
    path("agents/<slug:name>/type/", sends.type_answer, name="type-answer"),
    path("sends/<int:pk>/", sends.send_page, name="send"),
    path("sends/<int:pk>/act/", sends.act_on_send, name="act-on-send"),
    path("audit/", access.audit_page, name="audit"),
    path("access/", access.access_page, name="access"),
    path("alerts/", alerts.alerts_page, name="alerts"),
    path("account/", access.account, name="account"),
    path("sign-in/", access.sign_in, name="sign-in"),
    path("sign-in/<slug:secret>/", access.sign_in_link, name="sign-in-link"),
    path("sign-out/", access.sign_out, name="sign-out"),
    path("healthz", attention.healthz),
    path("readyz", attention.readyz),
    path("palette.css", attention.palette, name="palette"),
]
