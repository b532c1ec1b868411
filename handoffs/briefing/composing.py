"""What a successor reads: `SECTIONS` lists it, and `fitting.fit` gives it a size."""

from collections.abc import Callable
from datetime import datetime
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from django.utils.functional import cached_property  # Python 3.11's has one lock for all agents

from adepts.atlas import Atlas
from fleet import clock
from fleet.models import Agent, Session
from fleet.repo import staging
from handoffs import jobs, snapshots, tasks
from handoffs.actions import Action
from handoffs.briefing import leaving, rescue, sections, team, transfer_notices
from handoffs.briefing.fitting import Contents, fit
from handoffs.briefing.leaving import Offer
from handoffs.briefing.trails import Followed, lived_sessions
from handoffs.carried.account import ACCOUNT_BYTES, Account
from handoffs.carried.standing import Standing
from handoffs.carried.trail import Turn
from handoffs.carried.words import Said, moment
from handoffs.domains import telling
from handoffs.formats.parts import PART_BYTES, WHOLE_BYTES, joined, size
from handoffs.memory import notes
from handoffs.models import Handoff, Note, Rescue, Snapshot, Task
from handoffs.tasks import words
from handoffs.transcripts import storing

WHOSE = "From Fleet Handoffs, the service that your user runs to carry your work between contexts."
ANY_ORDER = "From Fleet Handoffs. Parts may arrive in any order; part 1 says where the work stands."
NOT_IN_IT = (
    "The snapshot below is the latest: whatever you did after it is not in it, "
    "and whatever people asked after it comes before its resume plan."
)
NEXT_PROMPT_DECIDES = "What follows is background. If the next prompt begins other work, do that."
# By the cause of the session: a handoff's action, or one of three that had no handoff
OPENINGS = {
    **{action.value: action.opening for action in Action},
    Session.UNPLANNED: "You were compacted, not restarted, and with no handoff.",
    "cleared": f"Your conversation was cleared with no handoff. {NEXT_PROMPT_DECIDES}",
    "start": "This is a new session.",
}
AFTER_A_LOST_PROCESS = f"Your last one ended with no handoff. {NEXT_PROMPT_DECIDES}"
# After these the runtime's own summary remains, so the agent still knows its surroundings.
LIGHT = (*(action.value for action in Action if action.rules.keeps_summary), Session.UNPLANNED)

ACCOUNT_BYTES_WHEN_ASKED = 40_000
MOST_SEARCHED = 10  # of people's words, for the files that they name
JUST_PROBED_SECONDS = 1  # within a handoff, a probe this recent is not repeated


class Place(Enum):
    HEAD = auto()
    ADVICE = auto()
    # Here stands the account of the transcript.
    BODY = auto()


class Section(NamedTuple):
    place: Place
    write: Callable[["Briefing"], str]
    follows_turns: bool = False  # the fallback writes it anew each time, so it makes no query
    is_light: bool = True  # it is also for an agent that keeps the runtime's own summary


# In order. Hooks may fetch their parts separately, so what may change meanwhile comes late.
SECTIONS = (
    Section(Place.HEAD, lambda it: f"# Briefing for {it.agent}\n{WHOSE}"),
    Section(Place.HEAD, lambda it: it.standing.text if it.standing else "", follows_turns=True),
    Section(Place.HEAD, lambda it: it.opening(), follows_turns=True),
    Section(Place.HEAD, lambda it: sections.queued_task(it.task, it.agent), follows_turns=True),
    Section(Place.HEAD, lambda it: transfer_notices.who_has_its_work(it.agent)),
    Section(Place.HEAD, lambda it: NOT_IN_IT if it.snapshot and it.had_no_handoff else ""),
    Section(Place.HEAD, lambda it: sections.unheard(it.agent, it.words)),
    Section(Place.HEAD, lambda it: sections.drift(it.snapshot, it.is_fresh)),
    Section(Place.HEAD, lambda it: sections.doubts(it.snapshot)),
    Section(Place.ADVICE, lambda it: sections.advice(it.snapshot, it.path)),
    Section(Place.BODY, lambda it: sections.directives(it.agent)),
    Section(Place.BODY, lambda it: sections.notes(it.news)),
    Section(Place.BODY, lambda it: transfer_notices.remembered(it.agent, it.snapshot)),
    Section(Place.BODY, lambda it: sections.whole_snapshot(it.snapshot)),
    Section(Place.BODY, lambda it: sections.todos(it.agent)),
    Section(Place.BODY, lambda it: sections.questions(it.agent, it.snapshot)),
    Section(Place.BODY, lambda it: sections.values(it.agent)),
    Section(Place.BODY, lambda it: sections.still_running(it.agent), follows_turns=True),
    Section(Place.BODY, lambda it: team.section(it.agent)),
    Section(Place.BODY, lambda it: it.own_domains()),
    Section(Place.BODY, lambda it: sections.surroundings(it.agent, it.snapshot), is_light=False),
    Section(Place.BODY, lambda it: telling.roster(it.atlas), is_light=False),
)


def start_session(
    agent: Agent, cause: str, written: datetime | None = None, began: datetime | None = None
) -> Session:
    """Notes that were there when its briefing was `written` belong to the session that begins."""
    ended = agent.session
    session = agent.open_session(cause)
    if began:
        session.change(created_at=began)
    if ended:
        if began:
            storing.refile(ended, session)
        rescue.keep(agent, ended, session)
    waiting = notes.unbriefed(agent)
    if waiting.filter(created_at__lte=written or clock.now()).update(briefed_in=session):
        tasks.after_notes(agent)
    return session


def refresh(agent: Agent, wait: float) -> None:
    """Ask the host to probe again and to rewrite the briefing file. If it is slow, do without."""
    if agent.worktree:
        jobs.PrepareBriefing(agent.pk).start_and_wait(agent.host, wait=wait)


def standing_of(task: Task | None, account: Account) -> Standing:
    """The row knows what the agent declared. The transcript knows how its last turn ended."""
    if declared := tasks.declared_standing(task):
        return declared
    last = account.words[-1] if account.words else None
    if last and not last.entry and not last.occasion:  # a prompt that its transcript lacks
        return Standing.working(Turn.UNANSWERED)
    return Standing.of(account.trail)


class Briefing:
    """It is composed once, when it is first read, in whatever size. That consumes nothing."""

    agent: Agent
    is_fresh = True  # it is read at once, and the repository was probed for it

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.written: dict[Section, str] = {}

    @cached_property
    def handoff(self) -> Handoff | None:
        """The handoff that is carrying a snapshot across, if one is."""
        handoff = Handoff.live(self.agent)
        return handoff if handoff and handoff.snapshot_id and not handoff.halted else None

    @cached_property
    def snapshot(self) -> Snapshot | None:
        return self.handoff.snapshot if self.handoff else snapshots.latest(self.agent)

    @property
    def cause(self) -> str:
        """A context may end by itself while a handoff waits to act."""
        if self.handoff and (self.handoff.action_begun or self.session_is_ending):
            return self.handoff.action
        return self.agent.session.cause if self.agent.session else "start"

    @property
    def is_light(self) -> bool:
        return self.cause in LIGHT

    @property
    def path(self) -> str:
        if not self.agent.worktree:
            return ""
        return str(staging.briefing_path(self.agent.worktree, self.agent.name))

    @property
    def just_probed(self) -> bool:
        if not self.handoff or not self.snapshot:
            return False
        probed_at = self.snapshot.latest_anchors_at
        return probed_at is not None and probed_at > clock.ago(JUST_PROBED_SECONDS)

    @cached_property
    def ended(self) -> Session | None:
        """The context that this follows, or that is being handed off."""
        if self.session_is_ending or not self.agent.session_id:
            return self.agent.session
        return lived_sessions(self.agent).filter(pk__lt=self.agent.session_id).last()

    @cached_property
    def is_rescue(self) -> bool:
        if self.handoff or not self.agent.session_id:
            return False
        return Rescue.objects.filter(successor=self.agent.session_id).exists()

    @cached_property
    def task(self) -> Task | None:
        return tasks.current(self.agent)

    @cached_property
    def news(self) -> list[Note]:
        """Notes that no session has had, and this session's own unless it is being handed off."""
        session = None if self.session_is_ending else self.agent.session
        return [note for note in notes.for_briefing(self.agent, session) if not note.was_read]

    @cached_property
    def words(self) -> list[Said]:
        return words.carried_by(self.agent, without_notes=[note.pk for note in self.news])

    @cached_property
    def followed(self) -> Followed:
        return Followed(self.agent)

    @property
    def account(self) -> Account:
        if self.is_rescue or not self.snapshot:
            return Account(self.words, self.followed.trail, is_rescue=True)
        told = bytes(self.snapshot.raw).decode()
        return Account(self.words, self.followed.trail, is_rescue=False, snapshot_text=told)

    @property
    def standing(self) -> Standing | None:
        return standing_of(self.task, self.account) if self.task or self.words else None

    @cached_property
    def offer(self) -> Offer:
        """The words that no longer fit. None is shown without the later ones, so it is all or none."""
        going = leaving.leaving(self.account, with_closed=False)
        offer = leaving.offer_of(going, ACCOUNT_BYTES, leaving.BY_COMMAND)
        return offer if offer.is_whole else Offer(leaving.TOO_MANY)

    @property
    def session_is_ending(self) -> bool:
        return self.handoff is not None and self.handoff.session_id == self.agent.session_id

    @property
    def had_no_handoff(self) -> bool:
        return self.cause in (Session.UNPLANNED, "cleared") or self.is_rescue

    @cached_property
    def atlas(self) -> Atlas | None:
        return Atlas.of(self.agent.pk)

    def own_domains(self) -> str:
        latest = [said.text for said in self.words[-MOST_SEARCHED:]] if self.atlas else []
        return telling.own_domains(self.agent, self.atlas, self.task, latest)

    def opening(self) -> str:
        if self.cause == "start" and self.is_rescue:
            return f"{OPENINGS[self.cause]} {AFTER_A_LOST_PROCESS}"
        return OPENINGS[self.cause]

    # Reading it

    def contents(self) -> Contents:
        for each in SECTIONS:
            if each not in self.written:
                is_wanted = each.is_light or not self.is_light
                self.written[each] = each.write(self) if is_wanted else ""
        head, advice, body = (
            [self.written[each] for each in SECTIONS if each.place == place] for place in Place
        )
        return Contents(joined(*head), joined(*advice), self.account, [*body, self.offer.text])

    def is_empty(self) -> bool:
        has_stopped = self.task is not None and self.task.state != Task.State.WORKING
        has_news = self.snapshot or has_stopped or any(self.contents().body)
        return not has_news and self.account.is_empty

    def text(self, account_bytes: int = ACCOUNT_BYTES) -> str:
        head, advice, account, body = self.contents()
        if account_bytes > ACCOUNT_BYTES:
            body.remove(self.offer.text)
        return joined(head, advice, account.text(account_bytes), *body) + "\n"

    @cached_property
    def when_asked(self) -> str:
        """A command's output has more room than a hook's, but still goes into a context."""
        return self.text(ACCOUNT_BYTES_WHEN_ASKED)

    def within(self, room: int) -> str:
        """For a single hook."""
        return fit(self.contents(), room)[0]

    def parts(self, all_at_once: bool = True) -> list[str]:
        """The text for each of the runtime's handlers. Some may have none.

        Handlers that each have it composed anew must agree on where its parts begin.
        """
        if self.is_empty():
            return []
        handlers = self.agent.terminal.briefing_parts
        if handlers == 1:
            return [self.within(WHOLE_BYTES)]
        texts = fit(self.contents(), PART_BYTES, handlers)
        if all_at_once and size(joined(*texts)) <= PART_BYTES:
            return [self.within(PART_BYTES)]
        numbers, total = count(1), sum(map(bool, texts))
        return [
            text
            and f"[Briefing for {self.agent}, part {next(numbers)} of {total}] {ANY_ORDER}\n{text}"
            for text in texts
        ]

    def part(self, number: int) -> str:
        """The text for one handler. Those that are not needed get none."""
        parts = self.parts(all_at_once=False)
        return parts[number - 1] if number <= len(parts) else ""


class Standby(Briefing):
    """What the agent should read if its context ended now, and no worker were there to tell it."""

    handoff = None
    cause = Session.UNPLANNED
    path = ""  # the file is of an earlier briefing
    is_fresh = False
    is_rescue = True

    def renew(self, has_new_words: bool) -> None:
        """After a turn. The other sections stay as they were written."""
        if has_new_words:
            for name in ("words", "offer"):
                vars(self).pop(name, None)
        self.written = {each: text for each, text in self.written.items() if not each.follows_turns}

    def is_empty(self) -> bool:
        return False

    def opening(self) -> str:
        known = [self.followed.last_at, *(said.at for said in self.words[-1:])]
        until = max(filter(None, known), default=None)
        when = f"after {moment(until)}" if until else "since"
        return (
            "Your context was compacted or cleared with no handoff, and Fleet Handoffs did not "
            f"answer in time. This copy was prepared earlier, and lacks whatever was asked or done "
            f"{when}. `fleet brief` gets a current one. If your conversation was cleared and the "
            "next prompt begins other work, do that."
        )
