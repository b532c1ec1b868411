"""The lab's mock model in this process, where it outlives tmux. Each agent has its own."""

import re
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from tests.lab.mock_model import Control, MockServer, decide
from tests.support.documents import snapshot

ASKED_FOR_A_SNAPSHOT = re.compile(r"snapshot to (.+?), as the .*snapshot-nonce: (\w+)", re.DOTALL)


@dataclass
class Call:
    at: float
    kind: str
    prompt: str
    context: str  # all that the model was given, except its own words
    is_answered: bool

    @property
    def is_work(self):
        return self.is_answered and self.kind in ("turn", "tool_result")

    @property
    def asks_for_snapshot(self):
        return ASKED_FOR_A_SNAPSHOT.search(self.prompt) is not None


class Model(MockServer):
    def __init__(self):
        super().__init__(0, Path("/dev/null"))
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settings = Control(
            quota_percent=10
        )  # so it reports its window, as a subscription does
        self.calls = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def control(self):
        return self.settings

    def record(self, request):
        if request.kind in ("side", "suggestion"):
            return
        now = time.time()
        is_limited = self.limit_ends(request) > now
        is_answered = not is_limited and decide(request, self.settings).status == 200
        context = "\n".join(request.context)
        self.calls.append(Call(now, request.kind, request.prompt.strip(), context, is_answered))
        if is_answered and request.kind == "turn":
            write_snapshot_if_asked(request.prompt)

    @property
    def limited_until(self):
        return max(self.limits.values(), default=0)


def write_snapshot_if_asked(prompt):
    """It holds neither the task nor the instructions, so it cannot be what carries them."""
    asked = ASKED_FOR_A_SNAPSHOT.search(prompt)
    if asked:
        path, nonce = asked.groups()
        Path(path).write_text(snapshot(nonce))
