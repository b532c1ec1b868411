from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import cache_control

from fleet import health
from fleet.api.base import PEOPLE, problem_response
from fleet.errors import Problem
from fleet.models import Worker
from fleet.terminal.html import palette_css
from fleet.views.base import public


def verdict(checks: dict[str, bool]) -> HttpResponse:
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)


def own_checks() -> dict[str, bool]:
    try:
        return {"database": True, "worker": Worker.alive().exists()}
    except DatabaseError:
        return {"database": False}


@public
def healthz(request: HttpRequest) -> HttpResponse:
    """At scale, work is taken as soon as it can be stored: workers come and go."""
    checks = own_checks()
    return verdict({"database": checks["database"]} if settings.REDIS_URL else checks)


@public
def readyz(request: HttpRequest) -> HttpResponse:
    checks = own_checks()
    if settings.REDIS_URL:
        import redis

        try:
            with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=1) as broker:
                checks["broker"] = bool(broker.ping())
        except redis.RedisError:
            checks["broker"] = False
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
