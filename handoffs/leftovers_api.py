"""Released names of the API's modules that nothing of ours uses any more."""

from typing import Any

from handoffs.api.snapshots import FindingOut
from handoffs.models import Snapshot


def findings_of(snapshot: Snapshot) -> list[dict[str, Any]]:
    return [FindingOut.from_orm(finding).model_dump() for finding in snapshot.findings.all()]
