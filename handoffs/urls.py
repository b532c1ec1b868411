from django.urls import path

from fleet.attention.views import metrics
from handoffs.board import views as board
from handoffs.briefing import views as briefing
from handoffs.cycle import views as cycle
from handoffs.domains import views as domains
from handoffs.memory import views as memory
from handoffs.models import Handoff, Snapshot
from handoffs.queue import views as queue
from handoffs.review import views as review
from handoffs.sessions import views as sessions
from handoffs.snapshots import views as snapshots
from handoffs.tasks import views as tasks
from handoffs.transcripts import usage_views
from handoffs.transfers import views as transfers

urlpatterns = [
    path("", board.board, name="board"),
    path("console/", board.console_page, name="console"),
    path("console/items/", board.attention_items, name="attention"),
    path("timeline/", board.timeline, name="timeline"),
    path("turns/<int:pk>/", board.turn_link, name="turn"),
    path("episodes/<int:pk>/", board.episode_page, name="episode"),
    path("metrics", metrics, {"counted": {"handoffs": Handoff, "snapshots": Snapshot}}),
    path("log/", sessions.log, name="log"),
    path("compare/", snapshots.compare, name="compare"),
    path("questions/", snapshots.questions, name="questions"),
    path("spools/", snapshots.spool_list, name="spools"),
    path("sessions/<int:pk>/", sessions.session_page, name="session"),
    path("sessions/<int:pk>/journal/", domains.journal_from_session, name="session-journal"),
    path("workpads/<int:pk>/update/", domains.bring_up_to_date, name="domain-update"),
    path("entries/<int:pk>/", sessions.entry_link, name="entry"),
    path("entries/<int:pk>/purge/", sessions.purge_entry, name="purge-entry"),
    path("snapshots/<int:pk>/", snapshots.snapshot_page, name="snapshot"),
    path("snapshots/<int:pk>/raw/", snapshots.snapshot_raw, name="snapshot-raw"),
    path("snapshots/<int:pk>/adepts/", snapshots.snapshot_adepts, name="snapshot-adepts"),
    path("snapshots/<int:pk>/purge/", snapshots.purge_snapshot, name="purge"),
    path("rescues/", briefing.rescue_list, name="rescues"),
    path("rescues/<int:pk>/", briefing.rescue_page, name="rescue"),
    path("review/", review.review_page, name="review"),
    path("tasks/<int:pk>/", review.task_page, name="task"),
    path("tasks/<int:pk>/next/", review.next_task, name="next-task"),
    path("tasks/<int:pk>/piece/", review.piece, name="task-piece"),
    path("tasks/<int:pk>/patch/", review.patch, name="task-patch"),
    path("tasks/<int:pk>/turn/", review.hunk_turn, name="hunk-turn"),
    path("tasks/<int:pk>/journal/", domains.journal_from_task, name="task-journal"),
    path("tasks/<int:pk>/adepts/", review.adepts, name="task-adepts"),
    path("tasks/<int:pk>/comments/", review.comment_list, name="task-comments"),
    path("tasks/<int:pk>/comment/", review.add_comment, name="add-comment"),
    path("tasks/<int:pk>/return/", review.return_task, name="return-task"),
    path("tasks/<int:pk>/accept/", review.accept_task, name="accept-task"),
    path("comments/<int:pk>/delete/", review.delete_comment, name="delete-comment"),
    path("queue/", queue.queue_page, name="queue"),
    path("queue/add/", queue.add_task, name="add-task"),
    path("tasks/<int:pk>/move/", queue.move_task, name="move-task"),
    path("tasks/<int:pk>/answer/", queue.answer_task, name="answer-task"),
    path("words/<int:pk>/directive/", tasks.make_directive, name="make-directive"),
    path("findings/<int:pk>/", snapshots.resolve_finding, name="finding"),
    path("usage/", usage_views.usage_page, name="usage"),
    path("drafts/", snapshots.drafts, name="drafts"),
    path("drafts/<int:pk>/", snapshots.draft_page, name="draft"),
    path("handoffs/figures/", cycle.figures, name="handoff-figures"),
    path("handoffs/controls/", cycle.fleet_controls, name="fleet-controls"),
    path("handoffs/<int:pk>/", cycle.show_or_settle, name="handoff"),
    path("transfers/<int:pk>/", transfers.transfer_page, name="transfer"),
    path("transfers/<int:pk>/settle/", transfers.settle_transfer, name="settle-transfer"),
    path("transfers/<int:pk>/fetch/", transfers.fetch_transfer, name="fetch-transfer"),
    path("spools/<int:pk>/send/", transfers.send_spool, name="send-spool"),
    path("agents/<slug:name>/transfer/", transfers.begin_transfer, name="begin-transfer"),
    path("autopilot/", cycle.set_autopilot, name="autopilot"),
    path("directives/", memory.shared_directives, name="directives"),
    path("gates/", memory.change_gate, name="gates"),
    path("agents/<slug:name>/actions/", cycle.agent_actions, name="agent-actions"),
    path("agents/<slug:name>/log/", cycle.agent_log, name="agent-log"),
    path("agents/<slug:name>/controls/", cycle.agent_controls, name="agent-controls"),
    path("agents/<slug:name>/briefing/", cycle.briefing_page, name="briefing"),
    path("agents/<slug:name>/handoff/", cycle.request_handoff, name="request-handoff"),
    path("agents/<slug:name>/wake/", cycle.wake, name="wake"),
    path("agents/<slug:name>/memory/", memory.change_memory, name="memory"),
]
