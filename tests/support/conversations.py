"""Stored entries, made directly, for pages that need many or odd ones."""

import uuid
from datetime import timedelta

from fleet import clock
from handoffs.models import Entry, Transcript
from handoffs.snapshots import search


class Conversation:
    """Adds entries to an agent's current session, each a little later than the last."""

    def __init__(self, agent):
        self.agent = agent
        self.session = agent.session
        self.url = self.session.get_absolute_url()
        self.transcript = Transcript.objects.create(agent=agent, path=uuid.uuid4().hex)
        self.latest = clock.now()

    def unsaved(self, kind, text, **fields):
        self.latest = max(clock.now(), self.latest + timedelta(microseconds=1))
        fields = {"at": self.latest, "by_person": kind == "prompt", **fields}
        whose = {"agent": self.agent, "session": self.session, "transcript": self.transcript}
        return Entry(key=uuid.uuid4().hex, kind=kind, text=text, **whose, **fields)

    def save(self, entries):
        Entry.objects.bulk_create(entries)
        search.add_entries({entry.pk: search.index_words(entry.text) for entry in entries})
        return entries

    def add(self, kind, text, **fields):
        return self.save([self.unsaved(kind, text, **fields)])[0]

    def call(self, command, **fields):
        return self.save([self.unsaved_call(command, **fields)])[0]

    def unsaved_call(self, command, **fields):
        fields = {"tool": "Bash", "command": command, "call_id": uuid.uuid4().hex, **fields}
        return self.unsaved("tool", f"Bash {command}", **fields)

    def result(self, call, text, **fields):
        return self.add("result", text, call_id=call.call_id, subagent=call.subagent, **fields)

    def turns(self, count, filling="", **fields):
        """Each is a prompt, four calls with their results, and an answer."""
        entries = []
        for turn in range(count):
            entries.append(self.unsaved("prompt", f"Look at part {turn}. {filling}", **fields))
            for number in range(4):
                call = self.unsaved_call(f"pytest part{turn}/test_{number}.py", **fields)
                said = f"{number} passed\n{filling}"
                entries += [call, self.unsaved("result", said, call_id=call.call_id, **fields)]
            entries.append(self.unsaved("answer", f"Part {turn} is **fine**. {filling}", **fields))
        return self.save(entries)
