from django.urls import path

from fleet.views import access, adoption, agent, board, monitoring, recovery_forms, team_forms

urlpatterns = [
    path("pulse/", board.pulse, name="pulse"),
    path("adoption/", adoption.offer, name="adoption"),
    path("adoption/all/", adoption.adopt, name="adopt"),
    path("agents/<slug:name>/", agent.agent_page, name="agent"),
    path("agents/<slug:name>/status/", agent.status, name="agent-status"),
    path("agents/<slug:name>/send-box/", agent.send_box, name="agent-send-box"),
    path("agents/<slug:name>/send/", board.add_send, name="add-send"),
    path("agents/<slug:name>/answer/", board.answer, name="answer"),
    path("agents/<slug:name>/lead/", team_forms.set_lead, name="set-lead"),
    path("agents/<slug:name>/coordinator/", team_forms.set_coordinator, name="set-coordinator"),
    path("agents/<slug:name>/revive/", recovery_forms.revive, name="revive"),
    path("agents/<slug:name>/recovery/", recovery_forms.set_recovery, name="set-agent-recovery"),
    path("recovery/", recovery_forms.set_recovery, name="set-recovery"),
    path("revive/", recovery_forms.revive_all, name="revive-all"),
    path("episodes/<int:pk>/dismiss/", recovery_forms.dismiss, name="dismiss-episode"),
    path("agents/<slug:name>/pick/", agent.pick_option, name="pick-option"),
    path("sends/<int:pk>/", board.send_page, name="send"),
    path("sends/<int:pk>/act/", board.act_on_send, name="act-on-send"),
    path("audit/", board.audit, name="audit"),
    path("access/", access.access_page, name="access"),
    path("account/", access.account, name="account"),
    path("sign-in/", access.sign_in, name="sign-in"),
    path("sign-in/<slug:secret>/", access.sign_in_link, name="sign-in-link"),
    path("sign-out/", access.sign_out, name="sign-out"),
    path("healthz", monitoring.healthz),
    path("readyz", monitoring.readyz),
    path("metrics", monitoring.metrics),
    path("palette.css", monitoring.palette, name="palette"),
]
