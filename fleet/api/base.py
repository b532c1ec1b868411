"""What all routes share: roles, errors as problem+json, input rules and paging."""

import logging
from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI, Query, Schema
from ninja.errors import HttpError, ValidationError
from ninja.security import HttpBearer
from pydantic import Field

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Role

logger = logging.getLogger(__name__)
T = TypeVar("T")
Name = Annotated[str, Field(max_length=64)]
PathText = Annotated[str, Field(max_length=255)]
PAGE_SIZE = 50


class Request(HttpRequest):
    """A request as the middleware leaves it."""

    caller: Caller


class Allow(HttpBearer):
    def __init__(self, *roles: str) -> None:
        super().__init__()
        self.roles = roles

    def __call__(self, request: HttpRequest) -> Caller:
        return self.authenticate(request, "")

    def authenticate(self, request: HttpRequest, token: str) -> Caller:
        caller: Caller | None = getattr(request, "caller", None)
        if not caller:
            detail = "Send a valid token, as `Authorization: Bearer TOKEN`."
            raise Problem("unauthorized", detail, 401)
        if caller.role not in self.roles:
            detail = (
                f"This needs the role {' or '.join(self.roles)}; {caller.name} is {caller.role}."
            )
            raise Problem("forbidden", detail, 403)
        return caller


ANYONE = Allow(*Role.values)
AGENTS = Allow(Role.AGENT)
PEOPLE = Allow(Role.COORDINATOR, Role.OPERATOR)
OPERATORS = Allow(Role.OPERATOR)


class Paging(Schema):
    page: int = Field(1, ge=1, le=1_000_000)
    limit: int = Field(PAGE_SIZE, ge=1, le=1000)


Paged = Annotated[Paging, Query()]


class Page(Schema, Generic[T]):
    items: list[T]
    next_page: int | None = None


def page_of(rows: "QuerySet[Any]", paging: Paging) -> dict[str, Any]:
    """One more row than asked for tells whether there is a next page, without a count."""
    start = (paging.page - 1) * paging.limit
    items = list(rows[start : start + paging.limit + 1])
    more = len(items) > paging.limit
    return {"items": items[: paging.limit], "next_page": paging.page + 1 if more else None}


def problem_response(problem: Problem) -> HttpResponse:
    body, kind = problem.as_json(), "application/problem+json"
    response = JsonResponse(body, status=problem.status, content_type=kind)
    if problem.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def storage_failed(error: Exception) -> Problem:
    logger.error("The database failed: %s", str(error).partition("\n")[0])
    detail = "The database is unreachable or its disk is full. Nothing was stored; try again."
    return Problem("storage-failed", detail, 503)


def invalid(error: ValidationError) -> Problem:
    faults = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors[:10])
    return Problem("invalid-request", "; ".join(faults))


def build_api(*modules: str) -> NinjaAPI:
    api = NinjaAPI(title="Fleet Handoffs", version="1", docs_url=None, auth=OPERATORS)
    translations: dict[type[Exception], Callable[[Any], Problem]] = {
        Problem: lambda problem: problem,
        ValidationError: invalid,
        HttpError: lambda error: Problem("bad-request", str(error), error.status_code),
        Http404: lambda _: Problem("not-found", "There is no such record.", 404),
        OperationalError: storage_failed,
        InterfaceError: storage_failed,
    }
    for kind, translate in translations.items():
        api.add_exception_handler(kind, lambda _, error, to=translate: problem_response(to(error)))  # type: ignore[misc]
    for module in modules:
        api.add_router(
            "", f"{module}.router", tags=[module.rpartition(".api")[2].strip(".") or "adepts"]
        )
    return api
