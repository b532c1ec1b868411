from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from django.db.models import QuerySet
from ninja import Field, Schema

from fleet.access import Caller
from fleet.attention.alerts import checking, destinations, keeping
from fleet.models import Alert
from fleet.web.api import OPERATORS, PEOPLE, Listing, Page
from fleet.web.declaring import command, operation


class TrialOut(Schema):
    destination: str = Field(description="The setting that holds its URL, which is never shown")
    delivered: bool
    detail: str


class DestinationOut(Schema):
    label: str


class AlertOut(Schema):
    id: int
    created_at: datetime
    message: str
    url: str


@command("alerts", limit=20)
@operation("GET /alerts", PEOPLE, Page[AlertOut])
def list_alerts() -> QuerySet[Alert]:
    """List the latest alerts, newest first."""
    return Alert.objects.order_by("-pk")


@command("alerts test", columns="destination delivered detail")
@operation("POST /alerts/test", OPERATORS, Listing[TrialOut])
def send_test_alert(caller: Caller) -> Iterable[object]:
    """Send a test to each destination, and wait for their answers."""
    return [
        {"destination": each.label, "delivered": not failure, "detail": failure}
        for each, failure in checking.send_test(caller, destinations.configured()).items()
    ]


@operation("GET /alerts/destinations", OPERATORS, Listing[DestinationOut])
def list_destinations() -> Iterable[object]:
    """List where alerts go. No URL is shown."""
    return destinations.configured()


@operation("POST /alerts/destinations", OPERATORS, DestinationOut, 201)
def add_destination(caller: Caller, url: Annotated[str, "As Apprise writes it"]) -> object:
    """Send a test to a URL. If it takes that, it is kept, and gets every alert from now on."""
    return keeping.add(caller, url)
