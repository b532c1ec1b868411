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
Rows = Callable[[], QuerySet[Any]]


def exist(rows: Rows) -> bool:
    """Their SQL is built once. So `rows` must not depend on the time, or on a setting."""
    with connection.cursor() as cursor:
        cursor.execute(*statement_for(rows))
        return cursor.fetchone() is not None


@cache
def statement_for(rows: Rows) -> tuple[str, tuple[Any, ...]]:
    return rows().order_by().values("pk")[:1].query.sql_with_params()


def only_if_any(rows: Rows) -> Callable[[Finder[T]], Finder[T]]:
    """The function finds nothing, and is not called, unless such rows exist."""

    def decorate(find: Finder[T]) -> Finder[T]:
        return wraps(find)(lambda: find() if exist(rows) else ())

    return decorate
