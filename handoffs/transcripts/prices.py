"""Models' list prices and window sizes. Each is asked of the library once, offline, and kept."""

import json
import logging
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from django.core.cache import cache as recent
from django.db import transaction
from django.db.models import QuerySet

from fleet.access import Caller
from fleet.errors import Problem
from handoffs.models import ModelListing, ModelPrice
from handoffs.models.prices import Rate

logger = logging.getLogger(__name__)
PROGRAM = Path(__file__).with_name("price_library.py")
FORMAT = 2  # of a listing. Raise it when that program would answer differently.
FAILED = "models-whose-look-up-failed"
FAILURE_KEPT_SECONDS = 600
PATIENCE_SECONDS = 20


@cache
def edition() -> str:
    return f"{metadata.version('genai-prices')}/{FORMAT}"


def listings() -> QuerySet[ModelListing]:
    """Those that have been looked up. An upgrade of the library leaves none."""
    return ModelListing.objects.filter(edition=edition())


def price_lists() -> dict[str, list[Rate]]:
    listed = {each.model: each.price_list for each in listings()}
    return listed | {each.model: each.price_list for each in ModelPrice.objects.all()}


@transaction.atomic
def set_own(caller: Caller, model: str, dollars: dict[str, float]) -> ModelPrice:
    price, _ = ModelPrice.objects.update_or_create(dollars, model=model)
    detail = ", ".join(f"{kind} {amount:g}" for kind, amount in dollars.items())
    caller.audit("set price", "fleet", f"{model}: {detail}")
    return price


@transaction.atomic
def unset_own(caller: Caller, model: str) -> ModelPrice:
    price = ModelPrice.objects.filter(model=model).first()
    if not price:
        raise Problem("not-found", f"No price is set for {model!r}. See `fleet price list`.", 404)
    price.delete()
    caller.audit("unset price", "fleet", model)
    return price


def look_up(models: Iterable[str]) -> bool:
    """True if any was new. That takes a second, so never call this in a transaction."""
    wanted = set(models)
    new = wanted - set(listings().filter(model__in=wanted).values_list("model", flat=True))
    if not new:
        return False
    try:
        found = ask_library(sorted(new))
    except (OSError, subprocess.SubprocessError):
        logger.exception("The price library could not be read")
        recent.set(FAILED, new, FAILURE_KEPT_SECONDS)
        return False
    recent.delete(FAILED)
    ModelListing.objects.bulk_create(found, ignore_conflicts=True)
    return True


def has_just_failed(model: str) -> bool:
    return model in recent.get(FAILED, ())


def ask_library(models: list[str]) -> list[ModelListing]:
    answer = subprocess.check_output(
        [sys.executable, "-P", PROGRAM],
        input=json.dumps(models),
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    return [
        ModelListing(model=model, edition=edition(), **listing)
        for model, listing in json.loads(answer).items()
    ]


def window_of(model: str) -> int | None:
    """Unknown until the model has been looked up."""
    listing = listings().filter(model=model).first()
    return listing.window if listing else None
