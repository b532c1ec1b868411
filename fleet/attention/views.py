import time
from typing import Any

from django.conf import settings
from django.db.models import Count, Model, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control

from fleet.attention import causes, needs, readiness, rounds
from fleet.errors import Problem
from fleet.models import Alert, Role, Send, Worker
from fleet.terminal.html import palette_css
from fleet.web.api import PEOPLE, Request, problem_response
from fleet.web.pages import allow, public
from fleet.web.sharing import shared_by_viewers


@allow(Role.COORDINATOR)
@shared_by_viewers
def pulse(request: Request) -> HttpResponse:
    """The count for the navigation and the tab, and the alerts to notify of."""
    context = {"count": len(needs.present()), "alerts": Alert.objects.order_by("-pk")[:5]}
    return render(request, "fleet/pulse.html", context)


def verdict(checks: dict[str, bool]) -> HttpResponse:
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)


def own_checks() -> dict[str, bool]:
    if not readiness.database_takes_writes():
        return {"database": False}
    return {"database": True, "worker": Worker.alive().exists()}


@public
def healthz(request: HttpRequest) -> HttpResponse:
    checks = own_checks()
    if settings.REDIS_URL:  # at scale workers come and go, and work is taken once it is stored
        checks.pop("worker", None)
    return verdict(checks)


@public
def readyz(request: HttpRequest) -> HttpResponse:
    checks = own_checks()
    last = rounds.progress.last_round
    checks["chores"] = last is not None and time.monotonic() - last < rounds.STALLED_SECONDS
    if settings.REDIS_URL:
        checks["broker"] = readiness.broker_answers()
    return verdict(checks)


def metrics(request: HttpRequest, counted: dict[str, type[Model]]) -> HttpResponse:
    """For Prometheus, with a coordinator's token. `counted` adds tables whose rows have a `state`."""
    from prometheus_client import CollectorRegistry, Gauge, generate_latest  # few ever ask

    try:
        PEOPLE(request)
    except Problem as problem:
        return problem_response(problem)
    registry = CollectorRegistry()
    own = {"sends": Send.objects.all(), "panes": causes.bound()}
    added = {name: model._default_manager.all() for name, model in counted.items()}
    tables: dict[str, QuerySet[Any]] = {**own, **added}
    for name, rows in tables.items():
        gauge = Gauge(f"fleet_{name}", f"The {name}, by state", ["state"], registry=registry)
        for state, count in rows.values_list("state").annotate(count=Count("pk")):
            gauge.labels(state).set(count)
    Gauge("fleet_workers", "Live workers", registry=registry).set(Worker.alive().count())
    Gauge("fleet_needs_person", "Items on the console", registry=registry).set(len(needs.present()))
    return HttpResponse(generate_latest(registry), content_type="text/plain; version=0.0.4")


@public
@cache_control(max_age=86400)
def palette(request: HttpRequest) -> HttpResponse:
    return HttpResponse(palette_css(), content_type="text/css")
