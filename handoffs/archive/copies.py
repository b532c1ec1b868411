"""Sweeping every table for copies of what is purged. A new table or column is swept unasked."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.apps import apps
from django.db import models
from django.db.models import Q, QuerySet

from fleet.models import Agent, IdempotentReply, Job
from handoffs.archive import search
from handoffs.archive.cutting import Secret, Sentences
from handoffs.models import Directive, Entry, Question, Snapshot
from handoffs.transcripts import erasing

Table = type[models.Model]

OUR_APPS = ("fleet", "handoffs", "adepts")
LONGEST_LABEL = 100  # a column that is no longer holds a state, a name or a digest
# By these the service finds things, and would fail if they changed.
ADDRESSES = {
    *("host", "path", "socket_path", "worktree", "checkout", "folder", "repository"),
    *("transcript_path", "conversation", "subagent", "call_id", "started", "tool", "model"),
    *("password", "digests"),
}
# A snapshot may quote these, and that does not make them its copies.
ORIGINALS = {
    *("handoffs.Snapshot", "handoffs.Finding", "handoffs.Gate", "handoffs.Todo"),
    *("handoffs.StateValue", "handoffs.Proposal", "handoffs.ProjectAnchor", "handoffs.Commit"),
    *("handoffs.Transcript", "handoffs.Spool", "adepts.Reading"),
}
# The fields of a reply that can hold a snapshot's words, or a screen that showed them
QUOTING_FIELDS = ("big_picture", "captured", "findings", "claimed", "text", "capture", "context")


def tables() -> Iterator[Table]:
    """Without the search indexes, which follow their rows."""
    for label in OUR_APPS:
        for table in apps.get_app_config(label).get_models():
            if table._meta.managed and columns_of(table):
                yield table


def columns_of(table: Table) -> list[str]:
    return [field.name for field in table._meta.fields if holds_words(field)]


def holds_words(field: "models.Field[Any, Any]") -> bool:
    if field.name in ADDRESSES:
        return False
    if isinstance(field, models.CharField):
        return (field.max_length or 0) > LONGEST_LABEL
    return isinstance(field, models.TextField | models.JSONField | models.BinaryField)


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A column's value, with every text in it changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, bytes | memoryview):
        text = bytes(value).decode(errors="surrogateescape")
        return change(text).encode(errors="surrogateescape")
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    return value


class Sweep:
    def cut(self, text: str) -> str:
        raise NotImplementedError

    def rows(self, table: Table) -> QuerySet[Any]:
        return table._base_manager.order_by()

    def changes(self, table: Table, values: dict[str, Any]) -> dict[str, Any]:
        cut = {name: each_text(value, self.cut) for name, value in values.items() if value}
        return {name: value for name, value in cut.items() if value != values[name]}

    def find(self) -> list[models.Model]:
        """It reads every table, so call it before the transaction that changes them."""
        found: list[models.Model] = []
        for table in tables():
            for values in self.rows(table).values("pk", *columns_of(table)).iterator(200):
                pk = values.pop("pk")
                if self.changes(table, values):
                    found += table._base_manager.filter(pk=pk)
        return found

    def clean(self, row: models.Model) -> None:
        """The row is read again, since it may have changed since it was found."""
        table = type(row)
        locked = table._base_manager.select_for_update().filter(pk=row.pk)
        changes = self.changes(table, locked.values(*columns_of(table)).first() or {})
        if changes:
            self.write(row, changes)

    def write(self, row: models.Model, changes: dict[str, Any]) -> None:
        if isinstance(row, Entry):
            erasing.cut(row, changes)
            return
        if isinstance(row, Snapshot) and "raw" in changes:
            changes |= resealed(row, changes["raw"])
            search.replace(row, search.index_words(changes["raw"].decode("utf-8-sig")))
        if isinstance(row, IdempotentReply):
            changes["body"] = {"purged": True}
        for name in changes.keys() & set(columns_of(type(row))):
            if isinstance(row._meta.get_field(name), models.CharField):
                changes[name] = placeholder(row)
        type(row)._base_manager.filter(pk=row.pk).update(**changes)


def placeholder(row: models.Model) -> str:
    """For a name or a pattern, which may have to be unique and to have no brackets."""
    return f"purged-{row.pk}"


def resealed(snapshot: Snapshot, content: bytes) -> dict[str, Any]:
    return {
        "size": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
        "original_sha256": snapshot.original_sha256 or snapshot.sha256,
    }


@dataclass
class SecretSweep(Sweep):
    """For a secret that we know. It goes wherever it is, and nothing else does."""

    secrets: list[Secret]

    def cut(self, text: str) -> str:
        for secret in self.secrets:
            text = secret.cut(text)
        return text


@dataclass
class SentenceSweep(Sweep):
    """For a secret that we do not know. The purged text goes from where it can have been copied."""

    sentences: Sentences
    origin: Snapshot | Entry
    since: datetime

    def cut(self, text: str) -> str:
        return self.sentences.cut(text)

    def rows(self, table: Table) -> QuerySet[Any]:
        rows = super().rows(table)
        if table._meta.label in ORIGINALS:
            return rows.none()
        if table in (Entry, Directive, Question):
            return self.of_the_snapshot(rows)
        if table is Agent or not hasattr(table, "agent") or not hasattr(table, "created_at"):
            return rows
        may_have_it = Q(agent=self.origin.agent) | Q(agent=None) | Q(created_at__gte=self.since)
        return rows.filter(may_have_it)

    def of_the_snapshot(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """Also what an earlier purge spared, because this snapshot held it too."""
        snapshot = self.origin
        if not isinstance(snapshot, Snapshot):
            return rows.none()
        if rows.model is Entry:
            return rows.filter(agent=snapshot.agent, erased=Entry.Erased.NO)
        gone = Snapshot.objects.filter(Q(pk=snapshot.pk) | Q(state=Snapshot.State.PURGED))
        source = "source" if rows.model is Directive else "snapshot"
        return rows.filter(**{f"{source}__in": gone})

    def changes(self, table: Table, values: dict[str, Any]) -> dict[str, Any]:
        if table is Agent:  # the rest is how it is started
            values = {"headline": values.get("headline")}
        changes = super().changes(table, values)
        if self.shows_a_word(values.get("capture")):
            changes["capture"] = ""
        if table is IdempotentReply and self.is_quoted_in(values.get("body")):
            changes["body"] = None
        if table is Job and self.shows_a_word(values.get("result")):  # a preview's remarks
            changes["result"] = None
        return changes

    def shows_a_word(self, value: Any) -> bool:
        return isinstance(value, str) and self.sentences.have_a_word_in(value)

    def is_quoted_in(self, reply: Any) -> bool:
        """The text of a send is its author's own."""
        if not isinstance(reply, dict) or "typed" in reply:
            return False
        quoting = [reply.get(name, "") for name in QUOTING_FIELDS]
        return self.shows_a_word(json.dumps(quoting, ensure_ascii=False))

    def write(self, row: models.Model, changes: dict[str, Any]) -> None:
        """Half a question or an order would mislead. A gate stays in force."""
        is_an_order = isinstance(row, Directive) and not row.gates.exists()
        if is_an_order or isinstance(row, Question):
            type(row)._base_manager.filter(pk=row.pk).delete()
        else:
            super().write(row, changes)
