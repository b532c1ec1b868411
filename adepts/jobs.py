"""What this app asks of a host. `adepts.workpads` has the function that does each."""

from dataclasses import dataclass
from typing import Any

from adepts.workpad.operations import WRITES
from fleet.jobs import DAY, HostJob


@dataclass(frozen=True)
class UseWorkpad(HostJob[Any]):
    """Run one of the operations in `adepts.workpad.operations`."""

    kind = "workpad"

    workpad_id: int
    operation: str
    arguments: dict[str, Any]

    def acts(self) -> bool:
        return self.operation in WRITES


@dataclass(frozen=True)
class RegisterWorkpad(HostJob[int]):
    """Look at a workpad for the first time. The answer is its id."""

    kind = "register workpad"

    host: str
    path: str
    checkout: str

    def acts(self) -> bool:
        return True


@dataclass(frozen=True)
class ForgetWorkpad(HostJob[None]):
    """Untie a removed workpad from its repository. Its files stay."""

    kind = "forget workpad"
    start_within = DAY
    must_happen = True

    host: str
    path: str
