from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import cache_control

from fleet import health, readiness
from fleet.api.base import PEOPLE, problem_response
from fleet.errors import Problem
from fleet.service import chores
from fleet.terminal.html import palette_css
from fleet.views.base import public


def verdict(checks: dict[str, bool]) -> HttpResponse:
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)


def own_checks() -> dict[str, bool]:
    if not readiness.database_takes_writes():
        return {"database": False}
    return {"database": True, "worker": readiness.a_worker_is_alive()}


@public
def healthz(request: HttpRequest) -> HttpResponse:
    checks = own_checks()
    if settings.REDIS_URL:  # at scale workers come and go, and work is taken once it is stored
        checks.pop("worker", None)
    return verdict(checks)


@public
def readyz(request: HttpRequest) -> HttpResponse:
    checks = own_checks()
    checks["chores"] = chores.are_running()
    if settings.REDIS_URL:
        checks["broker"] = readiness.broker_answers()
    return verdict(checks)


def metrics(request: HttpRequest) -> HttpResponse:
    """For Prometheus, with a coordinator's token."""
    try:
        PEOPLE(request)
    except Problem as problem:
        return problem_response(problem)
    return HttpResponse(health.metrics(), content_type="text/plain; version=0.0.4")


@public
@cache_control(max_age=86400)
def palette(request: HttpRequest) -> HttpResponse:
    return HttpResponse(palette_css(), content_type="text/css")
