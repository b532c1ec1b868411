"""An operation is one function, which declares its route, its command and its MCP tool.

    @command("note AGENT TEXT", says="Note {id} is saved.")
    @tool("leave_note", "Leave a note for one of your agents.")
    @operation("POST /notes", PEOPLE, NoteOut, 201)
    def add_note(caller: Caller, agent: AgentName, text: Annotated[str, "For its log"]) -> Note:
        \"""Leave a note on an agent's session.\"""
        return notes.add_note(caller, agents.find(agent), text)

Its parameters are its inputs, but for `caller`, `request` and `paging`, which it gets if it names
them. `filters` is a named tuple, whose fields are inputs. A string in `Annotated` is an input's
help, and the docstring is the operation's.

The client starts too quickly to import any of this. It reads `fleet/client/operations.json`, which
`scripts/write_reference.py` writes from here.
"""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from functools import partial, update_wrapper
from importlib import import_module
from types import UnionType
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin

from django import db
from django.http import Http404, HttpRequest
from ninja import NinjaAPI, Router, Status
from ninja.decorators import decorate_view
from ninja.errors import HttpError, ValidationError
from ninja.params import models as params
from pydantic import BaseModel, Field, create_model

from fleet.errors import Problem
from fleet.inputs import Input
from fleet.sqlite import urgently
from fleet.web.api import (
    Allow,
    Listing,
    Name,
    Page,
    Paging,
    PathText,
    QuickParser,
    Request,
    page_of,
    refuse,
)
from fleet.web.idempotency import Atomic, acting_once
from fleet.web.openapi import DocumentedAPI

T = TypeVar("T")
REQUIRED = inspect.Parameter.empty
SUPPLIED = ("caller", "request", "paging")


class Hint(Enum):
    """What a command does for an input that has one in its `Annotated`."""

    AGENT = auto()  # a shell completes agents' names
    FILE = auto()  # a shell completes it, and it is made absolute
    DIRECTORY = auto()  # the same
    HOST = auto()  # this host, if it is left out
    TEXT = auto()  # `-` stands for standard input
    ARGV = auto()  # the words after `--`


class Offer(NamedTuple):
    """The choices that a command offers, where the rule has a refusal of its own for any other."""

    choices: tuple[str, ...]


IN_QUERY = object()
InQuery = Annotated[T, IN_QUERY]  # for an input of a POST that is not in its JSON
AgentName = Annotated[Name, Hint.AGENT]
Whose = Annotated[AgentName, "Whose; an agent's own by default"]
OnlyOf = Annotated[AgentName, "Only this agent's"]
Host = Annotated[PathText, Hint.HOST, "The host whose worker is meant; this one by default"]
Folder = Annotated[str, Field(max_length=1000), Hint.DIRECTORY]
Text = Annotated[str, Hint.TEXT]
Words = Annotated[str, 'All must match; put a phrase in "double quotes"']
Argv = Annotated[list[str], Hint.ARGV]


class Parameter(NamedTuple):
    name: str
    annotation: Any
    default: Any
    place: str  # path, query or body
    type: Any  # the annotation's, or its items', with nothing round it
    is_list: bool
    notes: list[object]  # all that `Annotated` adds

    @property
    def help(self) -> str:
        return next((note for note in reversed(self.notes) if isinstance(note, str)), "")


@dataclass
class Operation:
    function: Callable[..., object]
    method: str
    path: str
    allow: Allow
    result: type | None
    status: int
    openapi: dict[str, Any] | None
    atomic: Atomic
    urgent: bool
    before: Callable[[HttpRequest], object] | None
    doors: list["Door"] = field(default_factory=list)

    def gives(self, kind: type) -> bool:
        return self.result is not None and issubclass(self.result, kind)

    def inputs(self) -> Iterator[Parameter]:
        parameters = dict(inspect.signature(self.function).parameters)
        if filters := parameters.pop("filters", None):
            parameters |= inspect.signature(filters.annotation).parameters
        for name, declared in parameters.items():
            if name in SUPPLIED:
                continue
            plain, is_list, notes = unwrapped(declared.annotation)
            place = "query" if self.method == "GET" or IN_QUERY in notes else "body"
            if f"{{{name}}}" in self.path:
                place = "path"
            yield Parameter(
                name, declared.annotation, declared.default, place, plain, is_list, notes
            )


def operation(
    route: str,
    allow: Allow,
    result: type | None,
    status: int = 200,
    *,
    openapi: dict[str, Any] | None = None,
    atomic: Atomic = False,
    urgent: bool = False,
    before: Callable[[HttpRequest], object] | None = None,
) -> Callable[[Callable[..., object]], Operation]:
    """Serve the function at `route`, such as "POST /sends/{id}", to those whom `allow` admits.

    An input is in the path if `route` names it, and else in a GET's query or a POST's JSON.
    `result` is the schema of what the function returns. For a `Page[...]` it returns a QuerySet,
    and for a `Listing[...]` the items. With None it returns a response, which `openapi` describes.
    `atomic` and `before` are explained in `idempotency.py`. On SQLite, the writes of an `urgent`
    one skip the line.
    """
    method, path = route.split()
    return lambda function: Operation(
        function, method, path, allow, result, status, openapi, atomic, urgent, before
    )


@dataclass
class Door:
    """What a command and a tool share. Each is a decorator, and an operation may have several."""

    usage: str
    help: str = ""  # the docstring by default
    _: KW_ONLY
    says: str = ""  # a template of the result's fields, such as "Note {id} is saved."
    limit: int = 0  # of a `Page`, only so many of the first; else all
    renamed: dict[str, str] = field(default_factory=dict)  # what this door calls an input
    fixed: dict[str, object] = field(default_factory=dict)  # inputs that it fills in itself
    without: str = ""  # inputs that it does not offer, set off by spaces

    def __call__(self, declared: Operation) -> Operation:
        declared.doors.append(self)
        return declared


@dataclass(kw_only=True)
class command(Door):
    """Offers the operation as a command of `fleet`.

    `usage` has the command's words, and in capitals the inputs that go by position: `TEXT`,
    `[TEXT]` if it may be left out, `TEXT...` for several words. Every other input is an option,
    which is required if it has no default or `usage` names it, as `--reason`.

    It prints what it `says`, some `fields` or a table, and by default every field. To do more,
    write a function for it in `fleet/client/commands/`.
    """

    fields: str = ""
    columns: str = ""  # "text:60" cuts that one short
    empty: str = ""  # in place of a table with no rows


@dataclass(kw_only=True)
class tool(Door):
    """Offers it as an MCP tool, which returns what it `says`, or else the whole result.

    `usage` has its name, and in capitals any input that it requires although it has a default.
    To do more, write a function for it in `fleet/client/mcp.py`.
    """

    for_leads: bool = False  # as is any whose route admits no other agent


def unwrapped(annotation: Any) -> tuple[Any, bool, list[object]]:
    """`Annotated[list[Name] | None, "Whom"]` is `str`, in a list, with a limit and "Whom"."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin not in (Annotated, Union, UnionType, list):
        return annotation, False, []
    plain, is_list, notes = unwrapped(arguments[0])
    if origin is Annotated:
        notes += arguments[1:]
    return plain, is_list or origin is list, notes


def model_of(declared: Operation, place: str) -> type[BaseModel] | None:
    """What validates the inputs in one place."""
    fields: dict[str, Any] = {
        each.name: (
            Annotated[each.annotation, Field(description=each.help or None)],
            ... if each.default is REQUIRED else each.default,
        )
        for each in declared.inputs()
        if each.place == place
    }
    name = f"{declared.function.__name__}_{place}".title().replace("_", "")
    return create_model(name, __base__=Input, **fields) if fields else None


def add_route(router: Router, declared: Operation) -> None:
    """Give ninja a view whose signature says where each input lies."""
    wanted = inspect.signature(declared.function).parameters
    path = declared.path
    takes: dict[str, Any] = {"request": Request}
    defaults: dict[str, Any] = {}
    for each in declared.inputs():
        if each.place == "path":
            takes[each.name] = each.type
            if each.type is int:
                path = path.replace(f"{{{each.name}}}", f"{{int:{each.name}}}")
    if query_model := model_of(declared, "query"):
        takes["query"] = Annotated[query_model, params.Query(...)]
    if declared.gives(Page):
        takes["paging"] = Annotated[Paging, params.Query(...)]
    body_model = None if "body" in wanted else model_of(declared, "body")
    if "body" in wanted:  # a model of its own
        takes["body"] = wanted["body"].annotation
    elif body_model and any(each.is_required() for each in body_model.model_fields.values()):
        takes["body"] = body_model
    elif body_model:
        takes["body"], defaults["body"] = body_model | None, None

    def view(request: Request, **given: Any) -> object:
        given |= {"request": request, "caller": request.caller, **dict(given.pop("query", {}))}
        if body_model:
            given |= dict(given.pop("body") or body_model())
        if "filters" in wanted:
            filters = wanted["filters"].annotation
            given["filters"] = filters._make(given[name] for name in filters._fields)
        found: Any = declared.function(**{name: given[name] for name in wanted})
        if declared.gives(Page) and "paging" not in wanted:
            found = page_of(found, given["paging"])
        elif declared.gives(Listing):
            found = {"items": list(found)}
        return Status(declared.status, found) if declared.result else found

    update_wrapper(view, declared.function)
    keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    vars(view)["__signature__"] = inspect.Signature(
        [
            keyword(name, annotation=takes[name], default=defaults.get(name, REQUIRED))
            for name in takes
        ]
    )
    served: Callable[..., object] = view
    if declared.method == "POST":
        once = partial(acting_once, atomic=declared.atomic, before=declared.before)
        served = decorate_view(once)(view)
    if declared.urgent:
        served = decorate_view(urgently())(served)
    options: dict[str, Any] = {"auth": declared.allow, "openapi_extra": declared.openapi}
    if declared.result:
        options["response"] = {declared.status: declared.result}
    router.add_api_operation(path, [declared.method], served, **options)


def operations_in(module: str) -> list[Operation]:
    return [each for each in vars(import_module(module)).values() if isinstance(each, Operation)]


def build_api(modules: list[str]) -> NinjaAPI:
    api = DocumentedAPI(title="Fleet Handoffs", version="1", docs_url=None, parser=QuickParser())
    for kind in (Problem, ValidationError, HttpError, Http404, db.Error):
        api.add_exception_handler(kind, refuse)
    for module in modules:
        router = Router(tags=[re.split(r"[._]", module)[-2]])
        for declared in operations_in(module):
            add_route(router, declared)
        api.add_router("", router)
    return api
