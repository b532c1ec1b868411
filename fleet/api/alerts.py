from typing import Any

from ninja import Field, Router, Schema

from fleet.alerts import checking
from fleet.api.base import Listing, Request

router = Router()


class TrialOut(Schema):
    destination: str = Field(description="The setting that holds its URL, which is never shown")
    delivered: bool
    detail: str


@router.post("/alerts/test", response=Listing[TrialOut])
def send_test_alert(request: Request) -> dict[str, Any]:
    """Send a test to each destination, and wait for their answers."""
    return {"items": checking.send_test(request.caller)}
