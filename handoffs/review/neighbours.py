"""Who else worked in a stint's worktree meanwhile. git cannot say whose a change is, but transcripts can."""

import os
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from django.db.models import Q

from fleet.models import Agent, Turn
from fleet.repo.changes import Change
from fleet.text import some
from handoffs.models import Entry, Stint, Task


class Neighbours(NamedTuple):
    notes: list[str]
    own: set[str]  # the files that its agent edited, by their whole paths
    others: dict[str, str]  # those that another did, with its name

    def judged(self, change: Change, top: Path) -> Change:
        path = str(top / change.name)
        if not (other := self.others.get(path)):
            return change
        if path in self.own:
            return replace(change, notes=[*change.notes, f"{other} edited it too, meanwhile."])
        return replace(change, before="", after="", left_out=f"{other} edited it")


def of(stint: Stint, until: datetime) -> Neighbours:
    notes = []
    later = Task.objects.filter(agent=stint.agent, begun_at__gt=stint.created_at)
    if missed := later.filter(stints=None).exclude(state=Task.State.WORKING).values_list("pk"):
        numbers = some([str(pk) for (pk,) in missed], 5)
        notes.append(f"No worker saw it stop, so the changes of task {numbers} may show too.")

    there = Agent.objects.filter(host=stint.host, worktree=stint.worktree).exclude(
        pk=stint.agent_id
    )
    at_work = there.filter(worked_at__gt=stint.created_at)
    meanwhile = Q(ended_at=None) | Q(ended_at__gt=stint.created_at)
    in_a_turn = Turn.objects.filter(meanwhile, agent__in=at_work).values("agent")
    others = list(at_work.filter(pk__in=in_a_turn))
    if not others:
        return Neighbours(notes, set(), {})
    notes.append(
        f"{some([other.name for other in others])} worked in the same worktree meanwhile. Files "
        "that only they edited are left out, but what their commands changed may show here."
    )
    theirs = {path: other.name for other in others for path in edited_by(other, stint, until)}
    return Neighbours(notes, edited_by(stint.agent, stint, until), theirs)


def edited_by(agent: Agent, stint: Stint, until: datetime) -> set[str]:
    entries = Entry.objects.filter(agent=agent, at__range=(stint.created_at, until))
    failed = entries.filter(failed=True).exclude(call_id="").values("call_id")
    calls = entries.exclude(edits=None).exclude(call_id__in=failed).only("edits")
    edits = (edit for call in calls for edit in call.file_edits)
    return {os.path.realpath(Path(stint.worktree, edit.path)) for edit in edits}
