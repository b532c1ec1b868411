"""Who looks after the agents in a night: Fleet Handoffs, or nobody."""

import time
from contextlib import suppress

from fleet.errors import Problem
from tests.released import rows
from tests.support import until
from tests.support.service import Service

# A night of minutes has the stops of many real ones, and cannot wait as long after each.
HURRIED = {"FLEET_REVIVALS_AN_HOUR": 1000, "FLEET_RETRY_SECONDS": 3}
BACK_AT_WORK_WITHIN = 240  # seconds. Claude Code gets three minutes to go on by itself.
SERVICE_IS_DOWN_FOR = 2
GIVEN_UP_AFTER = 6  # seconds in which a CLI does nothing, though the model would answer


class FleetHandoffs:
    has_hooks = True

    def __init__(self, **settings):
        self.service = Service(recovers=True, **HURRIED | settings)

    def open(self):
        self.service.__enter__()

    def take_on(self, agent):
        agent.join()

    def hand_off(self, agent, action):
        agent.request(action)

    def die_and_return(self):
        """As under a service manager."""
        self.service.stop("up")
        time.sleep(SERVICE_IS_DOWN_FOR)
        self.service.start("up")
        until(self.service.healthy, 90, self.service.log)

    def skip_to_reset(self, agent):
        """In place of moving the host's clock by days."""
        limit = agent.needs("limit", 60)
        assert limit["resets_at"], limit
        move = "UPDATE fleet_episode SET resets_at = CURRENT_TIMESTAMP"
        rows.execute(self.service, f"{move} WHERE id = {limit['id']}")

    def wait_for(self, agent, is_back):
        with suppress(AssertionError):
            until(is_back, BACK_AT_WORK_WITHIN)

    def settle(self, agent):
        until(lambda: not self.unfinished(agent), 60, lambda: self.story(agent))
        agent.refresh_pane()
        agent.shows("ready")

    def unfinished(self, agent):
        """The paths of its handoffs and sends that are not over."""
        over = ("done", "delivered", "failed", "cancelled", "expired")
        return [
            f"{route}/{each['id']}"
            for route in ("/handoffs", "/sends")
            for each in self.latest(route, agent)
            if each["state"] not in over
        ]

    def latest(self, route, agent, **query):
        return self.service.api.get(route, agent=agent.name, limit=3, **query)["items"]

    def restore(self, agent):
        """After a failure, so that the next end is judged by itself."""
        for path in self.unfinished(agent):
            with suppress(Problem):
                self.service.api.post(f"{path}/cancel")
        if self.service.api.get(f"/agents/{agent.name}")["state"] in ("exited", "gone"):
            self.service.fleet("revive", agent.name)
        self.settle(agent)
        if agent.state() == "draft":
            agent.keys("C-c")

    def story(self, agent):
        records = [
            self.service.api.get(f"/agents/{agent.name}"),
            *self.latest("/attention", agent, all=True),
            *self.latest("/handoffs", agent),
            *self.latest("/sends", agent),
        ]
        return "\n".join([*map(str, records), agent.screen(), self.service.log()[-2000:]])


class Nobody:
    """No hooks and no service. A script types a handoff's command, and mends after each end."""

    has_hooks = False

    def __init__(self):
        self.service = Service()  # never started: only its folder is used

    def open(self):
        pass

    def take_on(self, agent):
        pass

    def hand_off(self, agent, action):
        if action == "restart":
            agent.type_to_quit("/exit")
            agent.start_by_hand(in_its_conversation=False)
        else:
            agent.type(f"/{action}")

    def die_and_return(self):
        pass

    def skip_to_reset(self, agent):
        """Neither CLI waits for a reset that is days away."""

    def wait_for(self, agent, is_back):
        last_sign = time.time()
        while not is_back() and time.time() < last_sign + GIVEN_UP_AFTER:
            if agent.process() and (agent.state() == "busy" or agent.is_counting_down()):
                last_sign = time.time()
            last_sign = max(last_sign, agent.model.limited_until)
            time.sleep(0.3)

    def settle(self, agent):
        agent.shows("ready")

    def restore(self, agent):
        if not agent.process():
            agent.start_by_hand(in_its_conversation=True)
        elif agent.reading().limit_notice:
            agent.keys("Escape")

    def story(self, agent):
        return agent.screen()
