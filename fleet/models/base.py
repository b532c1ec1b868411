from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction

from fleet import clock


class Record(models.Model):
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True

    def change(self, only_if: dict[str, Any] | None = None, **values: Any) -> bool:
        """Write just these fields, and only if the row still matches. This is how work is claimed."""
        if only_if or any(hasattr(value, "resolve_expression") for value in values.values()):
            found = (
                type(self)._default_manager.filter(pk=self.pk, **(only_if or {})).update(**values)
            )
        else:
            found = write_columns(self, values) if values else 0
        if not found:
            return False
        for name, value in values.items():
            setattr(self, name, value)
        return True


def write_columns(row: Record, values: dict[str, Any]) -> int:
    """As `QuerySet.update`, without building a query. An event does several in its transaction."""
    connection = connections[DEFAULT_DB_ALIAS]
    quote = connection.ops.quote_name
    columns, stored = [], []
    for name, value in values.items():
        field: Any = row._meta.get_field(name)
        plain = value.prepare_database_save(field) if isinstance(value, models.Model) else value
        columns.append(f"{quote(field.column)} = %s")
        stored.append(field.get_db_prep_save(plain, connection))
    sql = f'UPDATE {quote(row._meta.db_table)} SET {", ".join(columns)} WHERE "id" = %s'
    with transaction.mark_for_rollback_on_error(), connection.cursor() as cursor:
        cursor.execute(sql, [*stored, row.pk])
        return int(cursor.rowcount)
