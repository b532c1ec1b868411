"""What the rows say is wrong at this moment. `handoffs.board.episodes` lists every source."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from fleet import clock, sends
from fleet.agents.hook_evidence import CLOCKS_DIFFER_BY
from fleet.attention.probes import only_if_any
from fleet.models import Agent, Binding, Cause, Episode, Send, Worker
from fleet.models.sends import CLEARED, OWN_PROMPT
from fleet.terminal import runtimes
from fleet.terminal.screen import PaneState
from fleet.text.moments import span

Kind = Episode.Kind
PATIENCE = 8  # seconds for a redraw, or for a hook's word to be applied
STARTS_WITHIN = timedelta(seconds=45)  # till then a runtime may look busy, or show nothing
HEARD_AT = F("agent__event_at") + CLOCKS_DIFFER_BY
PROMPTED_UNHEARD = Q(agent__prompted_at__gt=F("created_at")) & (
    Q(agent__event_at=None) | Q(agent__prompted_at__gt=HEARD_AT)
)
WRITTEN_UNHEARD = Q(unheard_at__gt=HEARD_AT)
FAILED_SEND_SECONDS = 7 * 86400
ALERTED_WITHIN = 5  # seconds
SILENT_HOOKS = (
    "Its hooks are silent, so a limit or a compaction would go unseen. See `fleet doctor`."
)


def bound() -> QuerySet[Binding]:
    return Binding.objects.filter(ended_at=None).defer("capture", "heard")


def live() -> QuerySet[Binding]:
    return bound().exclude(state__in=(PaneState.EXITED, PaneState.GONE))


def unserved() -> Q:
    return Q(socket__seen_at__lt=clock.ago(settings.FLEET_WORKER_LOST_SECONDS))


def watched() -> QuerySet[Binding]:
    """Those whose rows are current. A worker that has just come back is still catching up."""
    arriving = Worker.objects.filter(created_at__gt=clock.ago(PATIENCE)).values("host")
    return live().exclude(unserved()).exclude(socket__host__in=arriving)


@only_if_any(lambda: bound().filter(state=PaneState.DIALOG))
def dialogs() -> Iterator[Cause]:
    wait = timedelta(seconds=30)  # someone at the pane has answered by then
    limits = Episode.objects.filter(agent=OuterRef("agent"), kind=Kind.LIMIT, cause_stands=True)
    at_a_dialog = Binding.objects.filter(ended_at=None, state=PaneState.DIALOG)
    for binding in at_a_dialog.annotate(is_limited=Exists(limits)):
        may_yet_report = binding.hooked and binding.state_at > clock.ago(PATIENCE)
        if (binding.is_limited or may_yet_report) and binding.limit_notice:
            continue  # the limit's episode tells of it
        said = "A dialog is open, and waits for a person."
        yield Cause(binding.agent_id, Kind.DIALOG, "", binding.state_at, said, alert_after=wait)


@only_if_any(lambda: bound().filter(state=PaneState.BUSY))
def stalls() -> Iterator[Cause]:
    """Time in which nobody watched, as while a laptop slept, does not count."""
    cutoff = clock.ago(settings.FLEET_STALLED_SECONDS)
    quiet = (
        watched()
        .filter(state=PaneState.BUSY, state_at__lt=cutoff)
        .exclude(stirred_at__gte=cutoff)
        .exclude(agent__event_at__gte=cutoff)
        .annotate(event_at=F("agent__event_at"))
    )
    for binding in quiet:
        last_sign = max(filter(None, [binding.state_at, binding.stirred_at, binding.event_at]))
        long = span(settings.FLEET_STALLED_SECONDS)
        said = f"It looks busy, but has shown no sign of work for over {long}."
        yield Cause(binding.agent_id, Kind.STALLED, "", last_sign, said)


def without_worktrees() -> QuerySet[Agent]:
    return Agent.objects.filter(worktree_lost_at__isnull=False, retired_at=None)


@only_if_any(without_worktrees)
def lost_worktrees() -> Iterator[Cause]:
    for pk, name, since in without_worktrees().values_list("pk", "name", "worktree_lost_at"):
        said = (
            f"Its worktree was renamed or removed. Say where it is: `fleet agent move {name} DIR`."
        )
        yield Cause(pk, Kind.WORKTREE, "", since or clock.now(), said)


def unserved_panes() -> Iterator[Cause]:
    for binding in live().filter(unserved()).only("agent", "socket").prefetch_related("socket"):
        socket = binding.socket
        since, said = socket.seen_at, socket.trouble
        yield Cause(binding.agent_id, Kind.BLIND, "", since, said, follows_lost_worker=True)


@only_if_any(lambda: bound().filter(Q(state=PaneState.UNKNOWN) | Q(ending=Binding.Ending.ADRIFT)))
def unreadable_panes() -> Iterator[Cause]:
    unreadable = live().filter(state=PaneState.UNKNOWN, state_at__lt=clock.ago(PATIENCE))
    for binding in unreadable.select_related("socket"):
        was_never_read = binding.idle_at is None and binding.busy_at is None
        is_starting = was_never_read and binding.created_at > clock.now() - STARTS_WITHIN
        if not is_starting:
            said = binding.socket.error or "Its screen is not one that we can read."
            yield Cause(binding.agent_id, Kind.BLIND, "", binding.state_at, said)

    for binding in bound().filter(ending=Binding.Ending.ADRIFT):
        said = f"Its process, {binding.pid}, is suspended or has lost its pane."
        yield Cause(binding.agent_id, Kind.BLIND, "", binding.state_at, said)


@only_if_any(lambda: live().filter(PROMPTED_UNHEARD | WRITTEN_UNHEARD))
def silent_hooks() -> Iterator[Cause]:
    """It took a prompt, by a send's receipt, its screen or its transcript, and no hook said so.

    On a busy host a hook can be applied late. So hooks that have worked get until the turn is over.
    """
    sent = Send.objects.filter(
        binding=OuterRef("pk"),
        state=Send.State.DELIVERED,
        reported=False,
        entered_at__lt=clock.ago(PATIENCE),
    )
    # However late a runtime finishes starting, as behind a dialog, that is no turn.
    went_to_work = Q(busy_at__gt=F("created_at") + STARTS_WITHIN)
    is_a_turn = Exists(sent) | went_to_work
    prompted = (
        Q(is_a_turn, agent__prompted_at__lt=clock.ago(PATIENCE))
        & PROMPTED_UNHEARD
        & (Q(hooked=False) | Q(idle_at__lt=clock.ago(PATIENCE)))
    )
    written = Q(unheard_at__lt=clock.ago(PATIENCE)) & WRITTEN_UNHEARD
    silent = watched().filter(prompted | written).annotate(prompted_at=F("agent__prompted_at"))
    for binding in silent:
        since = max(filter(None, [binding.prompted_at, binding.unheard_at]))
        yield Cause(binding.agent_id, Kind.BLIND, "", since, SILENT_HOOKS)


def without_hooks() -> QuerySet[Binding]:
    """Some runtimes load new hooks by themselves, and some ask about them first."""
    lacking = live().exclude(unprotected="").exclude(state=PaneState.DIALOG)
    return lacking.filter(created_at__lt=clock.ago(PATIENCE))


def unprotected(binding: Binding) -> Cause:
    said = f"{binding.get_unprotected_display()} So its gates may not hold, and no rescue is made."
    mends = {
        Binding.Lack.UNTRUSTED: runtimes.get(binding.runtime).accepting_hooks,
        Binding.Lack.OFF: "`fleet doctor` names it.",
        Binding.Lack.WALLED: "It must see the host's processes, and write to FLEET_HOME/events.",
    }
    restart = f"Restart it: `fleet handoff request {binding.agent} --action restart`."
    mend = mends.get(Binding.Lack(binding.unprotected), restart)
    cause = Cause(binding.agent_id, Kind.UNPROTECTED, "", binding.created_at, f"{said} {mend}")
    return cause._replace(alert_after=timedelta(minutes=5))  # whoever adopted it has just been told


@only_if_any(lambda: live().exclude(unprotected__in=("", Binding.Lack.ABSENT)))
def hooks_not_running() -> Iterator[Cause]:
    """One that was bound with none installed is meant to do without, until it is given a gate."""
    meant_to_have_them = without_hooks().exclude(unprotected=Binding.Lack.ABSENT)
    return map(unprotected, meant_to_have_them.select_related("agent"))


def troubled_sends() -> Iterator[Cause]:
    for send in [*stuck_sends(), *lost_sends()]:
        ended_at = send.binding.ended_at
        has_just_ended = ended_at is not None and ended_at > clock.now() - STARTS_WITHIN
        if send.is_open and has_just_ended and not send.agent.asleep:
            continue  # as in a restart. If no process follows, that is an episode of its own.
        is_unreadable = send.state == Send.State.HELD and send.reason == PaneState.UNKNOWN
        if is_unreadable and not send.typed and send.changed_at > clock.ago(PATIENCE):
            continue  # it may be waiting for a redraw
        why = send.reason or "it has no worker or no process to go to"
        said = f"Send {send.pk} is {send.state}: {why}."
        if send.reason == PaneState.OTHER_VIEW:
            said = f"Send {send.pk} is {send.state}. {send.detail}"
        path = send.get_absolute_url()
        is_unserved = send.binding.socket.is_unserved
        yield Cause(
            send.agent_id, Kind.SEND, str(send.pk), send.changed_at, said, path, is_unserved
        )


@only_if_any(lambda: bound().filter(state=PaneState.DRAFT))
def texts_left_typed() -> Iterator[Cause]:
    """A cancelled send's text holds up the next, and one Enter would still submit it."""
    typed = Send.objects.exclude(step=Send.Step.WAITING)
    later = typed.filter(binding=OuterRef("binding"), changed_at__gt=OuterRef("changed_at"))
    drafting = bound().filter(state=PaneState.DRAFT).values("pk")
    left = typed.filter(~Exists(later), binding__in=drafting, state=Send.State.CANCELLED)
    for send in left.exclude(steps__detail=CLEARED).select_related("binding"):
        if send.is_in_composer:
            said = f"Send {send.pk} is cancelled, but its text is still in the composer. Clear it."
            yield Cause(send.agent_id, Kind.SEND, f"left-{send.pk}", send.changed_at, said)


@only_if_any(lambda: Send.objects.filter(state__in=Send.OPEN))
def stuck_sends() -> QuerySet[Send]:
    return sends.stuck().defer("text", "capture")


def undelivered() -> QuerySet[Send]:
    """The service answers for its own in other episodes."""
    ended = Send.objects.filter(state__in=(Send.State.FAILED, Send.State.EXPIRED), urgent=False)
    return ended.filter(agent__retired_at=None).exclude(author="fleet", text__startswith=OWN_PROMPT)


@only_if_any(undelivered)
def lost_sends() -> QuerySet[Send]:
    """Until its author has sent another."""
    followed = Send.objects.filter(
        agent=OuterRef("agent"),
        author=OuterRef("author"),
        state=Send.State.DELIVERED,
        created_at__gt=OuterRef("changed_at"),
    )
    is_made_good = Exists(followed) & Q(changed_at__lt=clock.ago(ALERTED_WITHIN))
    return (
        undelivered()
        .filter(changed_at__gt=clock.ago(FAILED_SEND_SECONDS))
        .exclude(is_made_good)
        .select_related("binding__socket")
        .defer("text", "capture", "binding__capture")
    )
