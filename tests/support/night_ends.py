"""The ways in which an agent's work ends in the night, and the order in which they come."""

import random
import time
from dataclasses import dataclass

from tests.support.clis import CLIS

LIMIT_SECONDS = 5
WEEKLY_LIMIT_SECONDS = 3 * 86400
ENDS_FOR_EACH_SHARED_ONE = 25


class End:
    label = ""
    most_prompts = 1  # that the model should answer, to get back to work

    def prepare(self, agent):
        """Set the agent to work."""

    def strike(self, agent, keeper):
        raise NotImplementedError

    def let_time_pass(self, agent, keeper):
        """For an end that would outlast the night."""

    def is_work_again(self, call, earlier):
        """`earlier` has the calls between the strike and this one."""
        return call.is_work


@dataclass
class Handoff(End):
    action: str
    most_prompts = 2  # the request for a snapshot, and the resume prompt

    @property
    def label(self):
        return f"planned {self.action}"

    def prepare(self, agent):
        agent.prompt("SLOW 1")

    def strike(self, agent, keeper):
        keeper.hand_off(agent, self.action)

    def is_work_again(self, call, earlier):
        return call.is_work and not call.asks_for_snapshot


class OwnCompaction(End):
    """In the middle of a turn, which the CLI then carries on."""

    label = "the CLI's own compaction"
    most_prompts = 0

    def strike(self, agent, keeper):
        agent.prompt(f"TOKENS {CLIS[agent.runtime].nearly_full} {agent.tool_call()}")

    def is_work_again(self, call, earlier):
        return call.is_work and any(each.kind == "compact" for each in earlier)


class Limit(End):
    """Claude Code counts down to its reset."""

    label = "five-hour limit"

    def strike(self, agent, keeper):
        agent.model.settings.quota_window = "five_hour"
        agent.prompt(f"LIMIT {LIMIT_SECONDS}")


class WeeklyLimit(End):
    """Claude Code opens its menu."""

    label = "weekly limit"

    def strike(self, agent, keeper):
        agent.model.settings.quota_window = "seven_day"
        agent.prompt(f"LIMIT {WEEKLY_LIMIT_SECONDS}")

    def let_time_pass(self, agent, keeper):
        agent.shows("dialog" if agent.runtime == "claude" else "ready")
        time.sleep(LIMIT_SECONDS)
        agent.model.limits.clear()
        keeper.skip_to_reset(agent)


class ApiError(End):
    label = "API error"

    def strike(self, agent, keeper):
        agent.prompt("ERROR 500")


class KilledProcess(End):
    label = "killed process"

    def prepare(self, agent):
        agent.prompt("SLOW 300")

    def strike(self, agent, keeper):
        agent.process().kill()


class KilledAtADialog(KilledProcess):
    label = "killed at a dialog"

    def prepare(self, agent):
        agent.open_a_dialog()


class KilledTmux(KilledProcess):
    label = "killed tmux server"

    def strike(self, agent, keeper):
        """The scene kills it, once for all."""
        agent.forget_pane()


OWN_ENDS = (
    Handoff("compact"),
    Handoff("clear"),
    Handoff("restart"),
    OwnCompaction(),
    Limit(),
    WeeklyLimit(),
    ApiError(),
    KilledProcess(),
    KilledAtADialog(),
)
WEIGHTS = (1, 1, 1, 3, 1, 1, 2, 2, 1)


@dataclass
class Stretch:
    """Each agent takes its own ends, at its own pace."""

    ends: list[list[End]]  # for each agent


@dataclass
class TmuxDies:
    """With every agent in the middle of a turn."""


@dataclass
class ServiceDies:
    """Just after an end has struck each agent, so that it has four things in hand."""

    ends: list[End]
    after_seconds: float


def scenes(seed, ends, agents=4):
    """A death of tmux or of the service counts as one end for each agent."""
    chance = random.Random(seed)
    shared = max(2, ends // ENDS_FOR_EACH_SHARED_ONE)
    own = dealt(chance, max(0, ends - shared * agents))
    stretches = [Stretch([[] for _ in range(agents)]) for _ in range(shared + 1)]
    for number, end in enumerate(own):
        stretch = stretches[number * len(stretches) // len(own)]
        stretch.ends[number % agents].append(end)

    deaths = [TmuxDies() for _ in range(shared // 2)]
    while len(deaths) < shared:
        deaths.append(ServiceDies(chance.sample(OWN_ENDS, agents), chance.uniform(0, 2)))
    chance.shuffle(deaths)
    night = [stretches[0]]
    for death, stretch in zip(deaths, stretches[1:], strict=True):
        night += [death, stretch]
    return night


def dealt(chance, count):
    """Every kind once, if there is room, and the rest by chance."""
    ends = [*OWN_ENDS, *chance.choices(OWN_ENDS, WEIGHTS, k=count)][:count]
    chance.shuffle(ends)
    return ends
