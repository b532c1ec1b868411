from django.db import models

from fleet import clock
from fleet.models import Agent, Session
from fleet.models.base import Record
from fleet.terminal.transcripts.entries import Edit, PlanItem, Tokens


class Transcript(Record):
    """One file of a runtime, and how far it has been read."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="transcripts")
    runtime = models.CharField(max_length=16)
    conversation = models.CharField(max_length=255, default="", db_index=True)  # the runtime's id
    subagent = models.CharField(max_length=255, default="")
    folder = models.TextField(default="")  # where the runtime worked, if the file says
    skipped = models.PositiveIntegerField(default=0)  # damaged lines
    imported = models.BooleanField(default=False)  # then it is not followed, and has no place

    host = models.CharField(max_length=255, default="")
    path = models.TextField(default="")
    offset = models.BigIntegerField(default=0)
    seal = models.CharField(max_length=32, default="")
    memory = models.JSONField(default=dict)
    named_at = models.DateTimeField(null=True)  # by a hook of the agent itself
    watched_until = models.DateTimeField(null=True, db_index=True)  # and until it is read

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_transcript_per_file",
                fields=["host", "path"],
                condition=models.Q(imported=False),
            ),
            models.UniqueConstraint(
                name="one_import_per_conversation",
                fields=["runtime", "conversation", "subagent"],
                condition=models.Q(imported=True),
            ),
        ]


class Entry(models.Model):
    """One thing that was said or done. `fleet.terminal.transcripts.entries` explains the fields."""

    class Erased(models.TextChoices):
        """The row stays without its words, so that they are never read in again."""

        NO = ""
        PURGED = "purged"
        EXPIRED = "expired"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="entries", db_index=False)
    session = models.ForeignKey(Session, models.CASCADE, related_name="entries", db_index=False)
    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="entries")
    key = models.CharField(max_length=32)
    kind = models.CharField(max_length=12)
    at = models.DateTimeField()
    stored_at = models.DateTimeField(default=clock.now)  # retention counts from here
    subagent = models.CharField(max_length=255, default="")
    by_person = models.BooleanField(default=False)
    trouble = models.CharField(max_length=8, default="")
    occasion = models.CharField(max_length=12, default="")
    about = models.TextField(default="")
    call_id = models.CharField(max_length=255, default="")
    tool = models.CharField(max_length=255, default="")
    failed = models.BooleanField(default=False)
    ending = models.CharField(max_length=8, default="")
    started = models.CharField(max_length=255, default="")
    rewound = models.BooleanField(default=False)
    erased = models.CharField(max_length=8, choices=Erased, default=Erased.NO)
    command = models.TextField(default="")
    edits = models.JSONField(null=True)
    plan = models.JSONField(null=True)
    text = models.TextField()

    revised = False  # by the batch whose `storing.store` returned it

    class Meta:
        ordering = ["at", "pk"]
        constraints = [models.UniqueConstraint(name="one_entry", fields=["key", "agent"])]
        indexes = [
            models.Index(fields=["agent", "at", "id"], name="entries_by_agent"),
            models.Index(fields=["session", "at", "id"], name="entries_by_session"),
            models.Index(
                fields=["stored_at"],
                name="results_to_expire",
                condition=models.Q(kind="result", erased=""),
            ),
        ]

    @property
    def file_edits(self) -> list[Edit]:
        return [Edit(**edit) for edit in self.edits or []]

    @property
    def plan_items(self) -> list[PlanItem]:
        return [PlanItem(**item) for item in self.plan or []]


class EntryWords(models.Model):
    """An entry's words. The table is FTS5 on SQLite and has a GIN index on PostgreSQL."""

    entry = models.OneToOneField(
        Entry, models.DO_NOTHING, primary_key=True, db_column="rowid", related_name="index"
    )
    words = models.TextField()

    class Meta:
        managed = False
        db_table = "handoffs_entry_search"


class ModelReply(models.Model):
    """One call of a model, counted once."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="replies", db_index=False)
    session = models.ForeignKey(Session, models.CASCADE, related_name="replies")
    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="replies")
    key = models.CharField(max_length=32)
    at = models.DateTimeField(db_index=True)
    subagent = models.CharField(max_length=255, default="")
    model = models.CharField(max_length=255)
    input = models.BigIntegerField()
    output = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    cache_write = models.BigIntegerField()
    cache_write_hour = models.BigIntegerField(default=0)  # those of them that are kept that long
    calls = models.BigIntegerField(default=1)  # more, where the file has only a sum
    window = models.BigIntegerField(null=True)  # the size of the context, if the file says

    class Meta:
        constraints = [models.UniqueConstraint(name="one_reply", fields=["key", "agent"])]
        indexes = [models.Index(fields=["agent", "at"], name="replies_by_agent")]

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.input, self.output, self.cache_read, self.cache_write)

    @property
    def context_tokens(self) -> int:
        """How much the context held once this reply was in it."""
        return self.input + self.cache_read + self.cache_write + self.output


class ImportedSession(models.Model):
    """A context window that we know only from an imported conversation."""

    CAUSE = "imported"

    session = models.OneToOneField(Session, models.CASCADE, related_name="imported")
    conversation = models.CharField(max_length=255, db_index=True)


class TranscriptPause(Record):
    """A time in which transcripts are off, for an agent or the fleet. Nothing of it is kept."""

    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+")
    ended_at = models.DateTimeField(null=True)


class PurgedLines(Record):
    """Knows a purged snapshot by digests of its lines, in entries that are read only later."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    digests = models.JSONField()


class Commit(models.Model):
    """One that was made in an agent's worktree during its turn.

    Two agents that were working there at that moment both have it, since git cannot say whose it is.
    """

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="commits", db_index=False)
    sha = models.CharField(max_length=64)
    subject = models.TextField()
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_commit", fields=["sha", "agent"])]
        indexes = [models.Index(fields=["agent", "at"], name="commits_by_agent")]
