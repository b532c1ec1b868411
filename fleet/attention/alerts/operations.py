from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet
from ninja import Field, Schema

from fleet.access import Caller
from fleet.attention.alerts import checking
from fleet.models import Alert
from fleet.web.api import OPERATORS, PEOPLE, Listing, Page
from fleet.web.declaring import command, operation


class TrialOut(Schema):
    destination: str = Field(description="The setting that holds its URL, which is never shown")
    delivered: bool
    detail: str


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
    return checking.send_test(caller)
