"""What all routes share: roles, paging, and errors as problem+json."""

import logging
import time
from typing import Annotated, Any, Generic, Self, TypeVar

import msgspec
from django import db
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from ninja import Schema
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from ninja.security import HttpBearer
from pydantic import AfterValidator, Field

from fleet.access import Caller
from fleet.errors import Problem, first_line_of
from fleet.models import PurgedSecret, Role
from fleet.web.openapi import PROBLEM_JSON

logger = logging.getLogger(__name__)
T = TypeVar("T")
Name = Annotated[str, Field(max_length=64)]
PathText = Annotated[str, Field(max_length=255)]
Capture = Annotated[str, AfterValidator(lambda capture: PurgedSecret.masker().screen(capture))]
PAGE_SIZE = 50

# The database works, and turned down what our code asked of it.
BAD_QUERIES = (db.IntegrityError, db.DataError, db.ProgrammingError, db.NotSupportedError)


class Request(HttpRequest):
    """A request as the middleware leaves it."""

    caller: Caller
    prepared: object  # see `idempotency.py`
    cursor: int  # of a whole page: where the log of changes stood before it was drawn


class QuickParser(Parser):
    """An import comes by the megabyte. What msgspec refuses, the usual parser takes or explains."""

    def parse_body(self, request: HttpRequest) -> Any:
        try:
            return msgspec.json.decode(request.body)
        except (ValueError, RecursionError):
            return super().parse_body(request)


class Allow(HttpBearer):
    """Admits some roles, and perhaps leads. The middleware has already read the token."""

    def __init__(self, *roles: str, leads: bool = False) -> None:
        super().__init__()
        self.roles = roles
        self.leads = leads  # the route must then keep a lead to its own team

    def __call__(self, request: HttpRequest) -> Caller:
        return self.authenticate(request, "")

    def authenticate(self, request: HttpRequest, token: str) -> Caller:
        caller: Caller | None = getattr(request, "caller", None)
        if not caller:
            detail = "Send a valid token, as `Authorization: Bearer TOKEN`."
            raise Problem("unauthorized", detail, 401)
        if caller.role == Role.OPERATOR and "Fleet-Under-A-Runtime" in request.headers:
            detail = (
                "A program under a coding agent is never the operator. Run it in your own "
                "terminal, or give it the FLEET_TOKEN of an agent or a coordinator."
            )
            raise Problem("forbidden", detail, 403)
        if self.leads and caller.is_lead:
            return caller
        if caller.role not in self.roles:
            detail = f"This needs {self.needed()}; {caller.name} is {caller.role}."
            if self.leads and caller.agent:
                detail += f" An operator can make it a lead: fleet agent lead {caller.name}"
            raise Problem("forbidden", detail, 403)
        return caller

    def needed(self) -> str:
        if not self.roles:
            return "a lead"
        roles = f"the role {' or '.join(self.roles)}"
        return f"{roles}, or a lead" if self.leads else roles


ANYONE = Allow(*Role.values)
AGENTS = Allow(Role.AGENT)
PEOPLE = Allow(Role.COORDINATOR, Role.OPERATOR)
OPERATORS = Allow(Role.OPERATOR)
LEADS = Allow(leads=True)
PEOPLE_AND_LEADS = Allow(Role.COORDINATOR, Role.OPERATOR, leads=True)
OPERATORS_AND_LEADS = Allow(Role.OPERATOR, leads=True)


class Paging(Schema):
    page: int = Field(1, ge=1, le=1_000_000)
    limit: int = Field(PAGE_SIZE, ge=1, le=1000)


class Effect(Schema):
    """For an operation that may find its work already done. Its command then says so."""

    changed: bool = Field(True, description="False if it was so already")

    @classmethod
    def of(cls, row: object, changed: bool) -> Self:
        return cls.from_orm(row).model_copy(update={"changed": changed})


class Listing(Schema, Generic[T]):
    """A list that always comes whole."""

    items: list[T]


class Page(Schema, Generic[T]):
    items: list[T]
    next_page: int | None = None


def page_of(rows: "QuerySet[Any]", paging: Paging) -> dict[str, Any]:
    """One more row than asked for tells whether there is a next page, without a count."""
    start = (paging.page - 1) * paging.limit
    items = list(rows[start : start + paging.limit + 1])
    has_more = len(items) > paging.limit
    return {"items": items[: paging.limit], "next_page": paging.page + 1 if has_more else None}


def problem_response(problem: Problem) -> HttpResponse:
    response = JsonResponse(problem.as_json(), status=problem.status, content_type=PROBLEM_JSON)
    if problem.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if problem.status == 429:
        rest_of_minute = 60 - int(time.time()) % 60
        response["Retry-After"] = str(problem.extra.get("retry_after", rest_of_minute))
    return response


def as_problem(response: HttpResponse) -> HttpResponse:
    """Django's own error pages, as problem+json."""
    status = response.status_code
    if status < 400 or "json" in response.get("Content-Type", ""):
        return response

    detail = f"{response.reason_phrase}. The routes are in /api/v1/openapi.json."
    if status == 403:
        return problem_response(Problem("forbidden", detail, 403))
    if status == 404:
        return problem_response(Problem("not-found", detail, 404))
    if status == 405:
        refusal = problem_response(Problem("method-not-allowed", detail, 405))
        refusal["Allow"] = response["Allow"]
        return refusal
    if status < 500:
        return problem_response(Problem("bad-request", detail, status))
    detail = "The server failed, and this may be partly done. Its log says why."
    return problem_response(Problem("internal-server-error", detail, status))


def is_storage_failure(error: BaseException | None) -> bool:
    """The database is away, full, locked, read-only or damaged."""
    return isinstance(error, db.Error) and not isinstance(error, BAD_QUERIES)


def log_storage_failure(error: BaseException | None) -> None:
    logger.error("The database failed: %s", first_line_of(error))


def storage_failed(error: Exception) -> Problem:
    log_storage_failure(error)
    detail = (
        "The database is unreachable or its disk is full. "
        "Once it is back, check whether this took effect before you repeat it."
    )
    return Problem("storage-failed", detail, 503)


def refusal_for(error: Exception) -> Problem:
    """What the caller is told. An error that is a fault of ours is raised again."""
    match error:
        case Problem() if is_storage_failure(error.__cause__):
            log_storage_failure(error.__cause__)
            error.status = 503
            return error
        case Problem():
            return error
        case ValidationError():
            faults = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors[:10])
            return Problem("invalid-request", "; ".join(faults))
        case HttpError():
            return Problem("bad-request", str(error), error.status_code)
        case Http404():
            return Problem("not-found", "There is no such record.", 404)
        case _ if is_storage_failure(error):
            return storage_failed(error)
    raise error


def refuse(request: HttpRequest, error: Any) -> HttpResponse:
    return problem_response(refusal_for(error))
