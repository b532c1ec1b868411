"""A night of ends for four real agents, judged only by what their models were sent."""

import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from tests.support.night_agents import CAST, NightAgent, Part, each_at_once, four_agents
from tests.support.night_ends import End, KilledTmux, ServiceDies, Stretch
from tests.support.night_keys import KeyLog

GOING_ON = ("[fleet]", "Continue the task you were working on")  # ours, and Claude Code's own
WITNESS = Part("witness", "codex", "Wait at a dialog.")  # at Codex's, even an Enter approves
KILLED_SERVICE = "killed service, during another end"


@dataclass
class Outcome:
    """Of one end for one agent."""

    agent: NightAgent
    end: End
    label: str
    first_call: int
    struck_at: float = field(default_factory=time.time)
    last_call: int | None = None  # known when its next end strikes
    seconds: float | None = None  # until it was working by itself, if it ever was
    has_its_words: bool = False  # when it next worked, by itself or with help
    story: str = ""

    @property
    def calls(self):
        return self.agent.model.calls[self.first_call : self.last_call]

    def work_again(self):
        calls = self.calls
        for number, call in enumerate(calls):
            if self.end.is_work_again(call, calls[:number]):
                return call
        return None

    @property
    def is_working(self):
        return self.seconds is not None

    @property
    def has_others_words(self):
        others = [words for part in CAST if part != self.agent.part for words in part.words]
        return any(words in call.context for call in self.calls for words in others)

    @property
    def was_typed_twice(self):
        """A prompt that the model refused may be typed again. One that it answered may not."""
        turns = [call for call in self.calls if call.kind == "turn" and call.is_answered]
        prompts = [call.prompt for call in turns]
        unasked = sum(prompt.count(words) for prompt in prompts for words in GOING_ON)
        return unasked > self.end.most_prompts or any(a == b for a, b in pairwise(prompts))

    @property
    def is_clean(self):
        has_faults = self.has_others_words or self.was_typed_twice
        return self.is_working and self.has_its_words and not has_faults

    def __str__(self):
        facts = [
            f"working after {self.seconds:.1f} s" if self.is_working else "NOT working",
            "has its words" if self.has_its_words else "LOST its words",
        ]
        if self.has_others_words:
            facts.append("has ANOTHER'S words")
        if self.was_typed_twice:
            facts.append(f"typed TWICE: {[call.prompt[:80] for call in self.calls]}")
        label = self.label
        if label == KILLED_SERVICE:
            label += f" ({self.end.label})"
        return f"{self.agent.name} ({self.agent.runtime}), {label}: {', '.join(facts)}"


@contextmanager
def agents_at_work(keeper):
    with ExitStack() as stack:
        stack.callback(keeper.service.__exit__)
        agents = four_agents(keeper.service)
        for agent in agents:
            stack.callback(agent.close)
        keeper.open()
        for agent in agents:  # one at a time, since each writes settings that two share
            agent.start(keeper.has_hooks)
            keeper.take_on(agent)
        each_at_once(NightAgent.give_its_words, agents)
        yield agents


class Night:
    def __init__(self, keeper, report=print):
        self.keeper = keeper
        self.report = report
        self.outcomes = []
        self.latest = {}  # each agent's outcome
        self.answered_dialogs = 0

    def run(self, scenes):
        with agents_at_work(self.keeper) as self.agents, self.dialog_left_open() as witness:
            keys = KeyLog(self.keeper.service)
            keys.watch(self.agents[0])
            keys.watch(witness)
            for scene in scenes:
                if isinstance(scene, Stretch):
                    each_at_once(self.take_ends, self.agents, scene.ends)
                elif isinstance(scene, ServiceDies):
                    self.kill_service(scene)
                else:
                    self.kill_tmux()
            self.keys, self.stray_keys = keys.counts(), keys.strays()
            self.log = self.keeper.service.log() if self.keeper.has_hooks else ""

    @contextmanager
    def dialog_left_open(self):
        """A fifth agent waits at a dialog all night, on a tmux server that is not killed."""
        service = self.keeper.service
        witness = NightAgent(service, WITNESS, self.agents[-1].worktree, service.folder / "w.sock")
        try:
            witness.start(self.keeper.has_hooks)
            self.keeper.take_on(witness)
            witness.open_a_dialog()
            yield witness
            self.answered_dialogs = sum(each.proof_of_an_answer.exists() for each in self.agents)
            self.answered_dialogs += witness.state() != "dialog"
        finally:
            witness.close()

    def take_ends(self, agent, ends):
        for end in ends:
            end.prepare(agent)
            self.judge(self.strike(agent, end, end.label))

    def kill_tmux(self):
        end = KilledTmux()
        each_at_once(end.prepare, self.agents)
        outcomes = [self.strike(agent, end, end.label) for agent in self.agents]
        self.agents[0].kill_tmux()
        each_at_once(self.judge, outcomes)

    def kill_service(self, scene):
        each_at_once(lambda agent, end: end.prepare(agent), self.agents, scene.ends)
        outcomes = each_at_once(partial(self.strike, label=KILLED_SERVICE), self.agents, scene.ends)
        time.sleep(scene.after_seconds)
        self.keeper.die_and_return()
        each_at_once(self.judge, outcomes)

    def strike(self, agent, end, label):
        outcome = Outcome(agent, end, label, len(agent.model.calls))
        if agent in self.latest:
            self.latest[agent].last_call = outcome.first_call
        self.latest[agent] = outcome
        end.strike(agent, self.keeper)
        return outcome

    def judge(self, outcome):
        agent = outcome.agent
        outcome.end.let_time_pass(agent, self.keeper)
        self.keeper.wait_for(agent, outcome.work_again)
        call = outcome.work_again()
        if call:
            outcome.seconds = call.at - outcome.struck_at
        else:
            outcome.story = self.keeper.story(agent)
            self.keeper.restore(agent)
            call = agent.prompt("go on.")
        outcome.has_its_words = all(words in call.context for words in agent.part.words)
        self.outcomes.append(outcome)
        self.report(outcome)
        self.keeper.settle(agent)
        if not outcome.has_its_words:
            agent.give_its_words()
