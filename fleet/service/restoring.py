"""What was open at a backup may have been done or cancelled since. None of it goes on unasked."""

from django.db import transaction

from fleet import clock
from fleet.attention.alerts import notifying
from fleet.models import (
    Agent,
    AlertChannel,
    Episode,
    Job,
    Send,
    SignInLink,
)
from fleet.service import jobs
from handoffs import queue, tasks
from handoffs.models import Ask, Handoff, Note, Task, Transfer
from handoffs.teams import answering
from handoffs.transfers import bundles, new_takers

REASON = "restored"
WHY = "It was open at the backup, so it may have been done or cancelled since."


@transaction.atomic
def stop_open_work() -> dict[str, int]:
    """Returns how many of each kind were stopped."""
    sends = list(Send.objects.filter(state__in=Send.OPEN))
    for send in sends:
        send.move(Send.State.FAILED, REASON, WHY)

    asks = list(Ask.objects.filter(state=Ask.State.OPEN))
    for ask in asks:
        answering.fail(ask, REASON, WHY)
    unreceived = Ask.objects.filter(state=Ask.State.ANSWERED, received_at=None)
    unreceived.exclude(lead=None).update(received_at=clock.now())

    # None is held for a retry: its snapshot would pass for fresh, whatever the agent did since.
    handoffs = list(Handoff.objects.live())
    for handoff in handoffs:
        handoff.make(Handoff.Move.FAIL, REASON, WHY)

    transfers = list(Transfer.objects.live())
    for transfer in transfers:
        if transfer.handed_at:  # only a person knows whether the taker has begun
            transfer.halt(REASON, WHY)
        else:
            transfer.make(Transfer.Move.FAIL, REASON, WHY)
            bundles.discard(transfer)
            if transfer.starts_taker:
                new_takers.withdraw(transfer.taker)

    Task.objects.update(is_in_run=False)
    for task in queue.queued():
        tasks.move(task, Task.State.DROPPED, summary=WHY)

    Note.objects.filter(for_prompt=True).update(for_prompt=False)
    SignInLink.objects.update(used=True)
    stop_recovery()
    drop_waiting_alerts()
    keep_jobs_that_must_happen()
    return {
        "sends": len(sends),
        "asks": len(asks),
        "handoffs": len(handoffs),
        "transfers": len(transfers),
    }


def stop_recovery() -> None:
    """A process that was replaced since would look crashed, and be started a second time."""
    Agent.objects.update(restored_at=clock.now())
    Episode.open().filter(kind__in=Episode.RECOVERABLE).update(tried_at=None, next_try_at=None)


def drop_waiting_alerts() -> None:
    Episode.objects.exclude(alert_due_at=None).update(alert_due_at=None)
    for channel in AlertChannel.objects.all():
        notifying.settle(channel, list(notifying.waiting_for(channel)), delivered=False)


def keep_jobs_that_must_happen() -> None:
    """They only bring a host's files into line with the rows. Each begins afresh."""
    unfinished = Job.objects.filter(state__in=Job.OPEN)
    kinds = [name for name, kind in jobs.KINDS.items() if kind.declaration.must_happen]
    Job.objects.exclude(pk__in=unfinished.filter(kind__in=kinds)).delete()
    for kind in kinds:
        Job.objects.filter(kind=kind).update(
            state=Job.State.PENDING,
            start_by=clock.after(jobs.KINDS[kind].declaration.start_within),
            due_at=None,
            claimed_by=None,
        )
