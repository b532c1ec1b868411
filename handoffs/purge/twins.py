"""A remark is read out of another entry's line, so the two hold the same words and go together."""

from django.db.models import Model, Q

from fleet.terminal.secrets.masker import PURGED
from fleet.terminal.transcripts.entries import Kind, Occasion
from handoffs.models import Entry, Word
from handoffs.purge.copies import Sweep
from handoffs.transcripts import erasing


def twins_of(entry: Entry) -> list[Entry]:
    others = entry.agent.entries.filter(erased=Entry.Erased.NO).exclude(pk=entry.pk).order_by()
    if entry.kind != Kind.REMARK:
        near = Q(transcript=entry.transcript_id, at=entry.at) | Q(occasion=Occasion.PLAN)
        near |= Q(call_id=entry.call_id) if entry.call_id else Q(occasion=Occasion.GOAL)
        return [each for each in others.filter(near, kind=Kind.REMARK) if repeats(entry, each)]
    near = Q(kind=Kind.NOTICE, at=entry.at)
    if entry.call_id:
        near |= Q(kind=Kind.RESULT, call_id=entry.call_id)
    if entry.occasion in (Occasion.PLAN, Occasion.GOAL):
        near |= Q(text__contains=words_of(entry))
    return [each for each in others.filter(near).exclude(kind=Kind.REMARK) if repeats(each, entry)]


def words_of(remark: Entry) -> str:
    return remark.text.removeprefix("/goal ").strip()


def repeats(entry: Entry, remark: Entry) -> bool:
    if entry.kind == Kind.RESULT and entry.call_id and entry.call_id == remark.call_id:
        # A result may have the words in escapes. Those of an approval lie beside it.
        return remark.occasion != Occasion.APPROVAL
    if entry.kind == Kind.NOTICE and entry.at == remark.at:  # as a slash command is
        return remark.text.strip() in entry.text
    if remark.occasion == Occasion.PLAN:  # the agent wrote it down first
        return not entry.by_person and words_of(remark) in entry.text
    is_told = remark.occasion == Occasion.GOAL and entry.kind == Kind.RESULT
    return is_told and entry.text == words_of(remark)


class TwinSweep(Sweep):
    """Erases an entry's twins. Of the remarks on a call, it takes what they quote of that."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.twins = twins_of(entry)

    def cut(self, text: str) -> str:
        return text

    def find(self) -> list[Model]:
        entry = self.entry
        if entry.kind != Kind.TOOL or not entry.call_id:
            return [*self.twins]
        remarks = entry.agent.entries.filter(kind=Kind.REMARK, call_id=entry.call_id)
        return [*{*self.twins, *remarks.exclude(about="")}]

    def clean(self, row: Model) -> None:
        assert isinstance(row, Entry)  # as `find` gave it
        if row in self.twins:
            erasing.erase(row)
        else:
            erasing.cut(row, {"about": PURGED})
            Word.objects.filter(entry=row).update(about=PURGED)
