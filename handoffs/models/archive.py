import hashlib
from functools import cached_property

from django.db import models
from django.urls import reverse

from fleet import clock
from fleet.models import Agent, Send, Session
from fleet.models.base import Record
from fleet.text.tree import plain
from handoffs.formats.document import Document, parse


class Snapshot(Record):
    """An archived document. Its bytes never change, unless an operator purges them."""

    class State(models.TextChoices):
        KEPT = "kept"
        CONSUMED = "consumed"
        SUPERSEDED = "superseded"
        EXPIRED = "expired"
        PURGED = "purged"

    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="snapshots")
    session = models.ForeignKey(Session, models.PROTECT, null=True, related_name="snapshots")
    task = models.ForeignKey("Task", models.SET_NULL, null=True, related_name="snapshots")
    author = models.CharField(max_length=64, default="")  # empty if the agent wrote it
    repository = models.TextField(default="")
    action = models.CharField(max_length=16, default="")
    format = models.CharField(max_length=16)
    state = models.CharField(max_length=12, choices=State, default=State.KEPT)
    valid = models.BooleanField(default=True)  # only an import keeps an invalid one
    saved_at = models.DateTimeField(default=clock.now)
    big_picture = models.TextField(default="")
    size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64, db_index=True)
    # If a purge cut a secret out of it, the checksum that it came with, which an import knows it by
    original_sha256 = models.CharField(max_length=64, default="", db_index=True)
    # The repository when the snapshot was archived, and at the latest look since
    anchors = models.JSONField(null=True)
    anchors_at = models.DateTimeField(null=True)
    latest_anchors = models.JSONField(null=True)
    latest_anchors_at = models.DateTimeField(null=True)
    raw = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(fields=["-saved_at", "-id"], name="log_by_time"),
            models.Index(fields=["agent", "-saved_at", "-id"], name="log_by_agent"),
            models.Index(fields=["repository", "-saved_at", "-id"], name="log_by_repository"),
            models.Index(fields=["format", "-saved_at", "-id"], name="log_by_format"),
            models.Index(fields=["action", "-saved_at", "-id"], name="log_by_action"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("snapshot", args=[self.pk])

    def came_as(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == (self.original_sha256 or self.sha256)

    @cached_property
    def document(self) -> Document:
        return parse(bytes(self.raw))

    @property
    def says_finished(self) -> bool:
        return self.state != self.State.PURGED and self.document.says_finished


class SearchEntry(models.Model):
    """A snapshot's words. The table is FTS5 on SQLite and has a GIN index on PostgreSQL."""

    snapshot = models.OneToOneField(
        Snapshot, models.DO_NOTHING, primary_key=True, db_column="rowid", related_name="entry"
    )
    words = models.TextField()

    class Meta:
        managed = False
        db_table = "handoffs_search"


class Draft(Record):
    """A form that is being filled in, or a post that was refused."""

    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="drafts")
    author = models.CharField(max_length=64)
    form = models.CharField(max_length=16)
    action = models.CharField(max_length=16, default="")
    fields = models.JSONField(default=dict)
    refused = models.BinaryField(null=True)  # the bytes as posted
    saved_at = models.DateTimeField(default=clock.now)

    def get_absolute_url(self) -> str:
        return reverse("draft", args=[self.pk])


class Finding(Record):
    """A place where a snapshot and its repository disagree."""

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="findings")
    kind = models.CharField(max_length=16)  # conflict, unverifiable or omitted
    subject = models.TextField()
    claimed = models.TextField()
    actual = models.TextField()
    keep = models.CharField(max_length=16, default="repo")
    reason = models.TextField(default="")
    resolved_by = models.CharField(max_length=64, default="")

    class Meta:
        ordering = ["pk"]


class Note(Record):
    """What a person, or the service, writes to or about an agent."""

    class State(models.TextChoices):
        PRIVATE = "private", "not for the agent"
        WAITING = "waiting", "waiting for the agent"
        SENDING = "sending", "waiting to be typed"
        SENT = "sent", "given as a prompt"
        GIVEN = "given", "given with a prompt"
        BRIEFED = "briefed", "given in a briefing"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="notes")
    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="notes")
    author = models.CharField(max_length=64)
    text = models.TextField()
    for_briefing = models.BooleanField(default=False)
    for_prompt = models.BooleanField(default=False)  # without `for_briefing`, it is the service's
    given_at = models.DateTimeField(null=True)  # by a prompt's hook
    send = models.ForeignKey(Send, models.SET_NULL, null=True, related_name="+")  # that types it
    briefed_in = models.ForeignKey(Session, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["pk"]

    @property
    def was_sent(self) -> bool:
        return self.send is not None and self.send.state == Send.State.DELIVERED

    @property
    def was_read(self) -> bool:
        """Before any briefing."""
        return self.was_sent or self.given_at is not None

    @property
    def state(self) -> State:
        if not self.for_briefing:
            return self.State.PRIVATE
        if self.was_sent:
            return self.State.SENT
        if self.send and self.send.is_open:
            return self.State.SENDING
        if self.given_at:
            return self.State.GIVEN
        return self.State.BRIEFED if self.briefed_in_id else self.State.WAITING


class Question(Record):
    """Something that an agent's snapshot asks the owner."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="questions")
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="questions")
    text = models.TextField()
    is_open = models.BooleanField(default=True, db_index=True)
    dismissed_by = models.CharField(max_length=64, default="")
    answer = models.OneToOneField(Note, models.SET_NULL, null=True, related_name="question")

    @property
    def plain_text(self) -> str:
        return plain(self.text)


class Spool(Record):
    """The name under which a fresh session resumes a snapshot, once."""

    LIFETIME_SECONDS = 14 * 86400

    name = models.CharField(max_length=128, unique=True)
    snapshot = models.OneToOneField(Snapshot, models.CASCADE, related_name="spool")

    @property
    def state(self) -> str:
        """It expires on time, even if `spools.expire` has not recorded that yet."""
        too_old = self.snapshot.saved_at < clock.ago(self.LIFETIME_SECONDS)
        if too_old and self.snapshot.state == Snapshot.State.KEPT:
            return Snapshot.State.EXPIRED
        return self.snapshot.state


class ProjectAnchor(Record):
    """A command of the operator's whose output is a fact of a repository, such as a schema head."""

    repository = models.TextField()
    name = models.CharField(max_length=64)
    argv = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_anchor", fields=["repository", "name"])]
