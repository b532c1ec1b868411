"""Four real agents through 100 handoffs that the threshold starts, while the service is killed."""

import random
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from fleet.errors import Problem
from tests.support.documents import snapshot
from tests.support.panes import Real
from tests.support.service import Service

HANDOFFS, KILL_EVERY = 100, 30
RESUME, ORDER = "Your briefing is in your context", "Never deploy on Friday."


def act_the_model(service, agent, written, interventions):
    """The mock cannot follow instructions, so this does what its agent is told."""
    latest = next(
        iter(service.api.get("/handoffs", agent=agent.name, limit=1)["items"]), {"state": "done"}
    )
    sends = service.api.get("/sends", agent=agent.name, limit=3)["items"]
    for send in (
        each for each in sends if each["state"] in ("held", "unconfirmed") and each["typed"]
    ):
        interventions[f"send {send['state']}"] += 1
        service.api.post(f"/sends/{send['id']}/cancel")
    if latest["state"] in ("requested", "held") and latest["nonce"] not in written:
        written[latest["nonce"]] = snapshot(
            latest["nonce"], big_picture=f"Carried {latest['nonce']}."
        )
        Path(latest["path"]).write_text(written[latest["nonce"]])
    elif latest["state"] == "held" and latest["reason"] != "send-held":
        interventions[latest["reason"]] += 1
        service.api.post(f"/handoffs/{latest['id']}/retry")
    elif latest["state"] == "done" and all(s["state"] not in ("queued", "sending") for s in sends):
        known = service.api.get(f"/agents/{agent.name}")
        if known["state"] == "ready" and (known["context_percent"] or 0) < 30:
            agent.send(f"work TOKENS {random.randrange(150_000, 160_000)}")


if __name__ == "__main__":
    with Service(up=False, FLEET_AUTOPILOT_AT_ONCE=2) as service:
        agents = [Real(service, runtime) for runtime in ("claude", "codex") * 2]
        service.fleet("autopilot", "handoff", "--threshold", 30)
        for agent in agents:
            agent.api.post("/directives", {"text": ORDER})
        written, interventions, kills, last_kill = {}, Counter(), 0, time.monotonic()
        while (
            len(done := service.api.get("/handoffs", state="done", limit=200)["items"]) < HANDOFFS
        ):
            for agent in agents:
                with suppress(Problem):
                    act_the_model(service, agent, written, interventions)
            if time.monotonic() - last_kill > KILL_EVERY:
                for name in ("worker", "serve"):
                    service.stop(name)
                for name in ("worker", "serve"):
                    service.start(name)
                kills, last_kill = kills + 1, time.monotonic()
                print(f"{len(done)} done; killed the service", flush=True)
            time.sleep(0.2)
        time.sleep(3)  # the last resume prompt is on its way to the model
        by_hooks, in_order = 0, True
        for agent in agents:
            own = [handoff for handoff in done if handoff["agent"] == agent.name]
            resumes = [turn for turn in agent.requests() if RESUME in turn["prompt"]]
            archived = service.api.get("/snapshots", agent=agent.name, limit=200)["items"]
            counts = [len(own), len(resumes), len(agent.requests("compact")), len(archived)]
            print(f"{agent.name}: done, resumed, compacted, archived: {counts}", flush=True)
            in_order &= counts == sorted(counts)
            contexts = ["\n".join(turn["context"]) for turn in resumes]
            for handoff in own:
                assert (
                    service.api.raw(f"/snapshots/{handoff['snapshot']}/raw").decode()
                    == written[handoff["nonce"]]
                )
                by_hooks += any(
                    f"Carried {handoff['nonce']}." in text and ORDER in text for text in contexts
                )
            assert ORDER in service.fleet("brief", "--agent", agent.name)
        print(f"{len(done)} handoffs {dict(Counter(h['agent'] for h in done))}, {kills} kills")
        print(
            f"snapshot and directive in the model's context: {by_hooks}; operator needed: {dict(interventions)}"
        )
        assert in_order
