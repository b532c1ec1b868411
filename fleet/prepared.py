"""Queries whose SQL is built once, for what every request, event or send reads.

Building a query costs Django several times what running it does.
"""

from collections.abc import Callable
from copy import copy
from datetime import datetime
from functools import cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Model, QuerySet

Row = TypeVar("Row", bound=Model)
Argument = int | str | datetime


class Blank(Expression):
    """Stands for an argument while the SQL is built."""

    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class prepared(Generic[Row]):
    """Decorates a function that returns a QuerySet of models, which then returns their list.

    The function runs once, with blanks. So it may only compare columns with its arguments, and
    must depend on nothing else, such as the time or a setting.
    """

    def __init__(self, rows: Callable[..., QuerySet[Row]]) -> None:
        self.rows = rows
        self.compiled = cache(self.compile)

    def compile(self, arguments: int) -> tuple[Any, str, tuple[Any, ...]]:
        rows = self.rows(*map(Blank, range(arguments)))
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, values = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        compiler.get_converters = lambda _: converters
        return compiler, sql, tuple(values)

    def __call__(self, *arguments: Argument) -> list[Row]:
        original, sql, values = self.compiled(len(arguments))
        connection = connections[DEFAULT_DB_ALIAS]
        as_stored = connection.ops.adapt_datetimefield_value
        given = [as_stored(each) if isinstance(each, datetime) else each for each in arguments]
        filled = [given[each.position] if type(each) is Blank else each for each in values]
        # Copies, since threads share the originals, and each has a connection of its own.
        compiler, query = copy(original), copy(original.query)
        compiler.connection = connection
        compiler.as_sql = lambda: (sql, filled)
        query.get_compiler = lambda **_: compiler
        return list(QuerySet(query.model, query))

    def first(self, *arguments: Argument) -> Row | None:
        return next(iter(self(*arguments)), None)
