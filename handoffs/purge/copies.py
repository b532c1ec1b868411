"""Sweeping every table for copies of what is purged. A new table or column is swept unasked."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import models
from django.db.models import QuerySet

from fleet.models import IdempotentReply
from handoffs.models import Entry, SearchEntry, Snapshot
from handoffs.purge.cutting import Secret
from handoffs.snapshots import search
from handoffs.transcripts import erasing

Table = type[models.Model]

OUR_APPS = ("fleet", "handoffs", "adepts")
LONGEST_LABEL = 100  # a column that is no longer holds a state, a name or a digest
# By these the service finds things, and would fail if they changed.
ADDRESSES = {
    *("host", "path", "socket_path", "worktree", "checkout", "folder", "repository"),
    *("transcript_path", "conversation", "subagent", "call_id", "started", "tool", "model"),
    *("password", "digests", "outline", "pack"),
}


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

    def rows(self, table: Table) -> Iterator[QuerySet[Any]]:
        """Those that may hold a copy."""
        yield table._base_manager.order_by()

    def deletes(self, row: models.Model) -> bool:
        return False

    def changes(self, table: Table, values: dict[str, Any]) -> dict[str, Any]:
        cut = {name: each_text(value, self.cut) for name, value in values.items() if value}
        return {name: value for name, value in cut.items() if value != values[name]}

    def find(self) -> list[models.Model]:
        """It reads every table, so call it before the transaction that changes them."""
        found: list[models.Model] = []
        ours = [table for label in OUR_APPS for table in apps.get_app_config(label).get_models()]
        for table in ours:
            if not table._meta.managed or not columns_of(table):  # an index follows its rows
                continue
            for rows in self.rows(table):
                for values in rows.values("pk", *columns_of(table)).iterator(200):
                    pk = values.pop("pk")
                    if self.changes(table, values):
                        found += table._base_manager.filter(pk=pk)
        return found

    def clean(self, row: models.Model) -> None:
        """The row is read again, since it may have changed since it was found."""
        table = type(row)
        locked = table._base_manager.select_for_update().filter(pk=row.pk)
        changes = self.changes(table, locked.values(*columns_of(table)).first() or {})
        if changes and self.deletes(row):
            locked.delete()
        elif changes:
            self.write(row, changes)

    def write(self, row: models.Model, changes: dict[str, Any]) -> None:
        if isinstance(row, Entry):
            erasing.cut(row, changes)
            return
        if isinstance(row, Snapshot) and "raw" in changes:
            changes["size"] = len(changes["raw"])
            changes["sha256"] = hashlib.sha256(changes["raw"]).hexdigest()
            changes["original_sha256"] = row.original_sha256 or row.sha256
            SearchEntry.objects.filter(pk=row.pk).delete()
            search.add(row, search.index_words(changes["raw"].decode("utf-8-sig")))
        if isinstance(row, IdempotentReply):
            changes["body"] = {"purged": True}
        for name in changes.keys() & set(columns_of(type(row))):
            if isinstance(row._meta.get_field(name), models.CharField):
                changes[name] = placeholder(row)
        type(row)._base_manager.filter(pk=row.pk).update(**changes)


def placeholder(row: models.Model) -> str:
    """For a name or a pattern, which may have to be unique and to have no brackets."""
    return f"purged-{row.pk}"


@dataclass
class SecretSweep(Sweep):
    """For a secret that we know. It goes wherever it is, and nothing else does."""

    secrets: list[Secret]

    def cut(self, text: str) -> str:
        for secret in self.secrets:
            text = secret.cut(text)
        return text
