"""Keeps a round of the review cheap while nothing is wrong, which is nearly always.

Building a query costs Django fifty times what the database needs to find no row for it.
"""

from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import Any, TypeVar

from django.db import connection
from django.db.models import QuerySet

T = TypeVar("T")
Finder = Callable[[], Iterable[T]]


def only_if_any(rows: Callable[[], QuerySet[Any]]) -> Callable[[Finder[T]], Finder[T]]:
    """The function finds nothing, and is not called, unless there are such rows.

    Their SQL is built once. So `rows` must not depend on the time, or on a setting.
    """

    @cache
    def statement() -> tuple[str, tuple[Any, ...]]:
        return rows().order_by().values("pk")[:1].query.sql_with_params()

    def decorate(find: Finder[T]) -> Finder[T]:
        @wraps(find)
        def guarded() -> Iterable[T]:
            with connection.cursor() as cursor:
                cursor.execute(*statement())
                has_rows = cursor.fetchone()
            return find() if has_rows else ()

        return guarded

    return decorate
