"""A Claude Code agent with no process: its hooks' events are applied, and its file read, in place."""

from fleet import agents, clock
from fleet.hooks.reports import HostEvent
from fleet.service import events
from handoffs import snapshots
from handoffs.briefing.composing import Briefing
from handoffs.models import Snapshot
from handoffs.transcripts import following
from tests.support.documents import snapshot
from tests.support.transcripts import ClaudeFile, agent_here


class FileOnOurClock(ClaudeFile):
    """PostgreSQL's clock, as we read it, may be behind by more than lies between two steps here."""

    def line(self, type, **fields):
        return super().line(type, timestamp=clock.now().isoformat(), **fields)


class Talker:
    def __init__(self, folder, name="shop"):
        self.name = agent_here(name, worktree=str(folder)).name
        self.file = FileOnOurClock(folder / f"{name}.jsonl")
        self.worktree = folder

    @property
    def agent(self):
        return agents.find(self.name)

    def hook(self, event, **fields):
        path = str(self.file.path)
        report = HostEvent(event=event, transcript_path=path, happened_at=clock.now(), **fields)
        return events.receive(self.agent, report).context

    def ask(self, text, answer="Done."):
        self.hook("prompt", prompt=text)
        self.file.prompt(text)
        if answer:
            self.file.answer(answer)

    def run(self, command, output="", failed=False):
        self.hook("tool", command=command)
        self.file.tool("Bash", {"command": command}, output, failed)

    def edit(self, path, failed=False):
        arguments = {"file_path": f"{self.worktree}/{path}", "old_string": "a", "new_string": "b"}
        self.file.tool("Edit", arguments, failed=failed)

    def read(self):
        following.catch_up(self.agent)

    def lose_context(self, source="compact"):
        """All that the successor's hooks print, which its transcript then repeats."""
        self.read()
        self.hook("start", source=source)
        parts = Briefing(self.agent).parts()
        assert all(len(part.encode()) <= 10_000 for part in parts)
        for part in filter(None, parts):
            self.file.hook_context(part)
        return "\n".join(filter(None, parts))

    def save_snapshot(self, text=None, author=""):
        content = (text or snapshot()).encode()
        document = snapshots.read(content)
        return Snapshot.objects.create(
            agent=self.agent,
            session=self.agent.session,
            author=author,
            format="standard",
            big_picture=document.big_picture,
            size=len(content),
            raw=content,
        )
