"""Recording what people say to an agent: first from a prompt's hook, and then from its transcript."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import F, QuerySet

from fleet.models import Agent, Send
from fleet.prepared import prepared
from fleet.terminal.pasting import OWN_PROMPT
from fleet.terminal.payloads import LONGEST_PROMPT
from fleet.terminal.screen import squeeze
from fleet.terminal.transcripts import masking
from fleet.terminal.transcripts.entries import Kind, Occasion
from handoffs import tasks
from handoffs.carried.trail import closing_question
from handoffs.carried.words import NOTE, SHORT_REPLY, is_said
from handoffs.formats import skills
from handoffs.models import Entry, Note, SavedTrail, Task, Word
from handoffs.tasks import words

# A runtime may date a prompt before we record that it was heard or entered.
DATED_EARLY_BY = timedelta(seconds=5)
LONGEST_QUEUED = timedelta(hours=1)  # a busy runtime keeps a delivered prompt for later


@prepared
def unheard_since(agent: int, since: datetime) -> QuerySet[Word]:
    """A worker that is catching up may read the transcript before the mailbox."""
    return Word.objects.filter(agent=agent, awaits_hook=True, created_at__gte=since).select_related(
        "entry"
    )


@prepared
def awaited_by(agent: int) -> QuerySet[Word]:
    return Word.objects.filter(agent=agent, awaits_entry=True).select_related("task")


def is_a_persons(prompt: str) -> bool:
    """In doubt it is not, and the file will tell. A CLI puts its own prompts in tags."""
    text = prompt.lstrip()
    is_ours = skills.is_invoked(text) or text.startswith((OWN_PROMPT, "Skill: "))
    return bool(text) and not is_ours and not text.startswith("<")


def from_hook(
    agent: Agent, task: Task | None, prompt: str, at: datetime, send: Send | None
) -> Task | None:
    """Returns the agent's task after it."""
    if len(prompt) > LONGEST_PROMPT:  # it has lost its end, which the file has
        return task
    for word in unheard_since(agent.pk, at - DATED_EARLY_BY):
        if word.entry and squeeze(word.entry.text) == squeeze(prompt):
            sender = {"send": send, "author": send.author} if send else {}
            word.change(None, awaits_hook=False, **sender)
            return task
    about = task.question if task else ""
    task = tasks.after_words(agent, task, prompt, at)
    Word.objects.create(
        task=task,
        agent=agent,
        carrier=agent,
        session_id=agent.session_id,
        send=send,
        author=send.author if send else "",
        about=about,
        text=masking.fit_words(prompt),
        awaits_entry=True,
        created_at=at,
    )
    return task


def from_entries(agent: Agent, entries: Sequence[Entry]) -> None:
    """Call it in the transaction that stores them."""
    own = [entry for entry in entries if not entry.subagent]
    if any(entry.rewound for entry in own):
        SavedTrail.objects.filter(agent=agent).delete()
        began = agent.tasks.filter(words__entry__rewound=True, words__created_at=F("created_at"))
        for task in began.distinct().reverse():
            task.refresh_from_db()  # taking back the one after it has made it current
            tasks.take_back(task)
    if any(entry.revised and (entry.rewound or entry.by_person) for entry in own):
        words.retitle(agent.tasks.filter(is_current=True))
    typed = [e for e in own if not e.revised and e.kind in (Kind.PROMPT, Kind.REMARK, Kind.NOTICE)]
    if not typed:
        return
    awaited = awaited_by(agent.pk)
    unheard = []
    for entry in typed:
        heard = heard_as(entry, awaited)
        if not heard:
            unheard += [entry] if is_said(entry) else []
        elif is_said(entry):
            link(agent, heard, entry)
            forget([each for each in awaited if was_passed(each, heard, agent)], awaited)
        else:
            forget([heard], awaited)
    if unheard:
        add_unheard(agent, unheard)


def heard_as(entry: Entry, awaited: list[Word]) -> Word | None:
    """A runtime may write a prompt otherwise than its hook gave it, but then at the same moment."""
    if entry.kind == Kind.REMARK and entry.occasion not in (Occasion.DURING, Occasion.GOAL):
        return None
    waiting = [word for word in awaited if word.awaits_entry]
    text = squeeze(entry.text) if waiting else ""
    found = [word for word in waiting if squeeze(word.text) == text]
    if not found and entry.kind == Kind.PROMPT and is_said(entry):
        at_once = (word for word in waiting if abs(word.created_at - entry.at) < DATED_EARLY_BY)
        found = [word for word in at_once if is_alike(squeeze(word.text), text)]
    return min(found, key=lambda word: word.session_id != entry.session_id, default=None)


def is_alike(one: str, other: str) -> bool:
    return one in other or other in one


def link(agent: Agent, word: Word, entry: Entry) -> None:
    task = word.task
    if task and task.state != Task.State.WORKING and word.created_at < task.changed_at < entry.at:
        # It was queued, and the agent took it up only after it had stopped.
        word.change(task=tasks.after_words(agent, tasks.current(agent), entry.text, entry.at))
    asked = word.about if len(entry.text) <= SHORT_REPLY else ""
    about = entry.about or asked or question_before(entry)
    word.change(entry=entry, text="", awaits_entry=False, occasion=entry.occasion, about=about)


def was_passed(word: Word, later: Word, agent: Agent) -> bool:
    """Its process went on without writing it down: another hook blocked it, or it was taken back."""
    is_earlier = word.awaits_entry and word.pk < later.pk and word.session_id == later.session_id
    return is_earlier and agent.binding is not None and word.created_at > agent.binding.created_at


def forget(unsaid: list[Word], awaited: list[Word]) -> None:
    """With what they did to their task, so the latest goes first."""
    for word in sorted(unsaid, key=lambda word: word.pk, reverse=True):
        awaited.remove(word)
        word.delete()
        if word.task and word.about and word.task.changed_at == word.created_at:
            tasks.move(word.task, Task.State.WAITING, question=word.about, at=word.created_at)
        begun = Task.objects.filter(pk=word.task_id or 0, created_at=word.created_at)
        for task in begun:
            tasks.take_back(task)
        words.retitle(begun.all())


def add_unheard(agent: Agent, entries: list[Entry]) -> None:
    task = tasks.current(agent)
    sends = sends_of(agent, entries)
    new = []
    for entry in entries:
        task = tasks.after_words(agent, task, entry.text, entry.at)
        send = sends.get(entry.pk)
        word = Word(task=task, agent=agent, carrier=agent, session_id=entry.session_id, send=send)
        word.author = send.author if send else ""
        word.entry, word.created_at, word.occasion = entry, entry.at, entry.occasion
        word.about, word.awaits_hook = entry.about or question_before(entry), True
        new.append(word)
    Word.objects.bulk_create(new)
    if task and entries[0].at < task.created_at:  # as when a conversation is adopted
        words.retitle([task])


def from_import(agent: Agent, conversation: str) -> None:
    """A conversation that was imported goes on under our eyes. Its entries are not new."""
    imported = agent.entries.filter(
        transcript__imported=True, transcript__conversation=conversation
    )
    spoken = imported.filter(by_person=True, rewound=False, word=None).order_by("pk")
    if said := list(filter(is_said, spoken)):
        add_unheard(agent, said)


def question_before(entry: Entry) -> str:
    if entry.kind != Kind.PROMPT or len(entry.text) > SHORT_REPLY:
        return ""
    earlier = Entry.objects.filter(transcript=entry.transcript_id, pk__lt=entry.pk)
    return closing_question(last_answer(earlier))


def last_answer(entries: QuerySet[Entry]) -> str:
    """The agent's own, unless a prompt has followed it."""
    spoken = entries.filter(kind__in=(Kind.PROMPT, Kind.ANSWER), subagent="", rewound=False)
    kind, text = spoken.order_by("pk").values_list("kind", "text").last() or ("", "")
    return text if kind == Kind.ANSWER else ""


def sends_of(agent: Agent, entries: list[Entry]) -> dict[int, Send]:
    """By entry. Each send makes one prompt."""
    moments = [entry.at for entry in entries]
    around = agent.sends.filter(
        changed_at__gte=min(moments) - LONGEST_QUEUED,
        created_at__lte=max(moments) + DATED_EARLY_BY,
    )
    spent = Word.objects.filter(agent=agent, send__isnull=False).values("send")
    typed = around.exclude(step=Send.Step.WAITING).exclude(pk__in=spent).defer("capture")
    by_text: dict[str, list[Entry]] = {}
    for entry in entries:
        by_text.setdefault(squeeze(entry.text), []).append(entry)
    found: dict[int, Send] = {}
    for send in typed.order_by("pk"):
        earliest = (send.entered_at or send.created_at) - DATED_EARLY_BY
        for entry in by_text.get(squeeze(masking.fit_words(send.text)), []):
            if entry.pk not in found and entry.at >= earliest:
                found[entry.pk] = send
                break
    return found


def from_note(note: Note) -> None:
    """It joins the task as it stands. The agent has not read it yet, so it moves nothing."""
    agent = note.agent
    agent.lock()
    Word.objects.create(
        task=tasks.current(agent),
        agent=agent,
        carrier=agent,
        session_id=agent.session_id,
        author=note.author,
        occasion=NOTE,
        note=note,
    )
