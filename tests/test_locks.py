"""Two transactions at once end as if one had come after the other.

SQLite has one writer, so there they do. On PostgreSQL it takes a lock on the right row.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from fleet import agents, clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Account
from fleet.quota import recording
from fleet.terminal.quota import QuotaReading
from handoffs import queue
from handoffs.cycle import autopilot, beginning, policies, settling
from handoffs.models import Draft, Handoff, Task, Transfer
from handoffs.models.cycle import Move
from handoffs.snapshots import editing
from handoffs.transfers import beginning as transfers
from tests.support import rows, until

pytestmark = [pytest.mark.both_stacks, pytest.mark.django_db(transaction=True)]


def overlap(first, second, then=lambda: None):
    """Call `second` while the transaction of `first` and `then` is open, and return its result."""
    if connection.vendor == "sqlite":
        with transaction.atomic():
            first()
            then()
        return second()

    def on_its_own_connection():
        try:
            return second()
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool, transaction.atomic():
        first()
        rival = pool.submit(on_its_own_connection)
        until(lambda: rival.done() or is_waited_for())
        then()
    return rival.result()


def is_waited_for():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        )
        return cursor.fetchone()


def cancel(agent):
    return settling.end(Handoff.live(agents.find(agent.name)), Move.CANCEL, "x", "x")


def test_a_move_waits_for_the_hook_that_has_its_agent():
    """Had the move taken the handoff's row first, the two would deadlock."""
    agent = rows.bound_agent()
    handoff = beginning.begin(agent, "compact")

    assert overlap(agent.lock, lambda: cancel(agent), lambda: handoff.change(end_evidence="A hook"))


def test_a_cancel_that_meets_the_claim_of_a_restart_is_refused():
    agent = rows.bound_agent(launch_commands={"claude": ["claude"]})
    handoff = beginning.begin(agent, "restart")
    assert handoff.make(Move.VERIFY) and handoff.make(Move.ACT)
    operator = rows.person("operator")

    refusal = overlap(
        lambda: handoff.make(Move.END_PROCESS),
        lambda: operator.call(f"/handoffs/{handoff.pk}/cancel", status=409),
    )

    assert refusal["code"] == "handoff-acting"


def test_two_agents_that_fill_up_at_once_stay_under_autopilots_cap(settings):
    settings.FLEET_AUTOPILOT_AT_ONCE = 1
    rows.person("operator").call("/autopilot", {"mode": "handoff"})
    one, other = rows.bound_agent(), rows.bound_agent()

    overlap(
        lambda: autopilot.start(one, policies.policy(one)),
        lambda: autopilot.start(other, policies.policy(other)),
    )

    assert Handoff.objects.get().agent == one


def test_two_transfers_that_begin_at_once_close_no_circle():
    a, b, c, d = (rows.agent(name) for name in "abcd")
    transfers.begin(a, b, "operator")
    transfers.begin(c, d, "operator")

    with pytest.raises(Problem, match="circle"):
        overlap(
            lambda: transfers.begin(b, c, "operator"), lambda: transfers.begin(d, a, "operator")
        )

    assert Transfer.objects.count() == 3


def test_two_sections_of_a_draft_that_are_saved_at_once_are_both_kept():
    draft = Draft.objects.create(agent=rows.agent())

    def save(number, text):
        editing.merge(draft, [editing.Edit(number, editing.Wording(text, False), "")])

    overlap(lambda: save(1, "From one tab."), lambda: save(2, "From another."))

    fields = Draft.objects.get().fields
    assert (fields["1"], fields["2"]) == ("From one tab.", "From another.")


def test_two_agents_that_report_a_new_window_of_their_account_make_one():
    account = Account.objects.create(runtime="claude")
    reset = clock.after(3600).timestamp()

    def report(agent, used):
        with transaction.atomic():
            recording.record(agent, [QuotaReading("five_hour", used, reset)], {})

    one, two = (rows.bound_agent(account=account) for _ in range(2))
    overlap(lambda: report(one, 60), lambda: report(two, 50))
    assert account.windows.get().used_percent == 60


def test_a_returned_task_is_moved_while_its_agent_takes_another():
    agent = rows.bound_agent()
    queued = {"state": "queued", "is_current": False, "queued_for": agent}
    first = Task.objects.create(**queued)
    returned = Task.objects.create(agent=agent, position=1, **queued)

    overlap(
        agent.lock,
        lambda: queue.move(Caller("ana", "operator"), returned, 1),
        then=lambda: first.change(state="working", agent=agent),
    )

    assert list(queue.queued()) == [returned]
