"""500 sends to 10 panes while the worker is killed with SIGKILL, at each step and at random."""

import itertools
import random
import subprocess
from collections import Counter
from contextlib import suppress

from fleet.errors import Problem
from tests.support.panes import Fake
from tests.support.service import Service

STEPS = ["die-before-paste", "die-after-paste", "die-before-enter", "die-after-enter"]


def settle(service, agents, seen):
    """Be the operator: note each stuck send, cancel it, and wipe what it left in the composer."""
    for send in service.api.get("/sends", stuck=True)["items"]:
        if send["typed"]:
            assert send["reason"], send
            with suppress(Problem):
                service.api.post(f"/sends/{send['id']}/cancel")
                seen[send["state"]] += 1
        elif send["reason"] == "draft":
            [agent] = [agent for agent in agents if agent.name == send["agent"]]
            agent.keys("-N", 40, "BSpace")


def audit(agents, sends):
    """No text twice, none out of order, and none missing whose send claims to be delivered."""
    for agent in agents:
        pasted = agent.events("paste")
        submitted = agent.submitted()
        assert pasted == sorted(set(pasted)), pasted
        assert submitted == sorted(set(submitted)), submitted
        for send in sends:
            if send["agent"] == agent.name and send["state"] == "delivered":
                assert send["text"] in submitted, send
    return dict(Counter(send["state"] for send in sends))


def drained(service):
    return all(s["state"] in ("delivered", "cancelled") for s in service.api.every("/sends"))


if __name__ == "__main__":
    with Service(up=False) as service:
        first = Fake(service)
        agents = [first, *(Fake(service, socket=first.socket) for _ in range(9))]
        service.stop("worker")
        for number in range(500):
            agents[number % 10].send(f"text {number:03}.")
        chance = random.Random(3)
        kills = Counter()
        seen = Counter()
        for fault in itertools.cycle([*STEPS, *["random"] * 4]):
            if drained(service):
                break
            worker = service.start("worker", program=service.faulty_worker(fault))
            with suppress(subprocess.TimeoutExpired):
                worker.wait(chance.uniform(2, 7) if fault == "random" else 8)
            service.stop("worker")
            kills[fault] += 1
            settle(service, agents, seen)
        print(f"kills: {dict(kills)}\nshown to the operator: {dict(seen)}")
        outcomes = audit(agents, list(service.api.every("/sends")))
        print(f"none twice, none out of order: {outcomes}")
