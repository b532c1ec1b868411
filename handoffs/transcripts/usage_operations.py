from typing import Annotated

from django.db.models import QuerySet
from ninja import Field, Schema

from fleet import agents, clock
from fleet.access import Caller
from fleet.text import moments
from fleet.web.api import ANYONE, OPERATORS, PEOPLE, Listing
from fleet.web.declaring import OnlyOf, command, operation
from handoffs.models import ModelPrice
from handoffs.transcripts import prices, usage
from handoffs.transcripts.usage import By, UsageReport

ModelName = Annotated[
    str, Field(min_length=1, max_length=255), "As `fleet usage --by model` has it"
]
Dollars = Annotated[float, Field(ge=0, le=1_000_000)]


class PriceOut(Schema):
    """US dollars for a million tokens."""

    model: str
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_hour: float


@command("usage", without="tz")
@operation("GET /usage", ANYONE, UsageReport)
def show_usage(
    caller: Caller,
    by: By = By.AGENT,
    since: Annotated[str, f"Such as {moments.EXAMPLES}; else all time"] = "",
    tz: Annotated[str, "Where days begin, such as Europe/Berlin or +01:00"] = "UTC",
    agent: OnlyOf = "",
) -> UsageReport:
    """Show tokens and their estimated cost, from transcripts. An agent sees only its own."""
    replies = usage.visible_to(caller, agents.find(agent) if agent else None)
    zone = moments.zone_named(tz)
    start = moments.past_moment(since, clock.now().astimezone(zone)) if since else None
    return usage.report(replies, by, start, zone)


@command(
    "price list",
    columns="model input output cache_read cache_write cache_write_hour",
    empty="No price is set, so all are list prices.",
)
@operation("GET /prices", PEOPLE, Listing[PriceOut])
def list_prices() -> QuerySet[ModelPrice]:
    """List the prices that operators have set."""
    return ModelPrice.objects.order_by("model")


@command("price set MODEL")
@operation("POST /prices", OPERATORS, PriceOut)
def set_price(
    caller: Caller,
    model: ModelName,
    input: Annotated[Dollars, "Dollars for a million tokens"],
    output: Annotated[Dollars, "Dollars for a million tokens"],
    cache_read: Annotated[Dollars | None, "As input by default"] = None,
    cache_write: Annotated[Dollars | None, "As input by default"] = None,
    cache_write_hour: Annotated[Dollars | None, "As other writes by default"] = None,
) -> ModelPrice:
    """Set a model's price, for past replies too."""
    written = input if cache_write is None else cache_write
    dollars = {
        "input": input,
        "output": output,
        "cache_read": input if cache_read is None else cache_read,
        "cache_write": written,
        "cache_write_hour": written if cache_write_hour is None else cache_write_hour,
    }
    return prices.set_own(caller, model, dollars)


@command("price unset MODEL", says="{model} has its list price again, if one is known.")
@operation("POST /prices/unset", OPERATORS, PriceOut)
def unset_price(caller: Caller, model: ModelName) -> ModelPrice:
    """Go back to a model's list price."""
    return prices.unset_own(caller, model)
