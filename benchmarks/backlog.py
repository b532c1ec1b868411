"""How soon a usage limit shows, when it waits in the mailbox behind 3,000 other events."""

import json
import time

from tests.support import until
from tests.support.panes import Fake
from tests.support.service import Service

EVENTS = 3000


def leave(service, bound, number, hook, payload):
    letter = service.home / f"events/{bound}.4194000-{number}"
    letter.write_text(f"{json.dumps(payload)}\n#fleet stand-in {hook} 1 {bound}\n")


if __name__ == "__main__":
    with Service(up=False) as service:
        agent = Fake(service, hooks=True)
        [identity] = (service.home / "identities").iterdir()
        service.stop("worker")
        call = {"tool_name": "Bash", "tool_input": {"command": "make test"}}
        for number in range(EVENTS):
            leave(service, identity.stem, number, ("PreToolUse", "PostToolUse")[number % 2], call)
        leave(service, identity.stem, EVENTS, "StopFailure", {"error": "rate_limit"})

        began = time.monotonic()
        service.start("worker")
        until(
            lambda: "limit" in [each["kind"] for each in service.api.get("/attention")["items"]],
            120,
        )
        print(
            f"the limit showed {time.monotonic() - began:.1f} s after the worker was started (target 15)"
        )
