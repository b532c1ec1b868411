"""A lead and its agents with no processes. Their hooks' events are applied in place."""

from fleet import agents, clock
from fleet.agents import turns
from fleet.hooks.reports import HostEvent
from fleet.models import Send
from fleet.service import events, periodic
from handoffs.teams import answering
from tests.support import rows


class Member(rows.Caller):
    """Calls the API as the agent, and plays its runtime."""

    def __init__(self, name, **fields):
        super().__init__(rows.bound_agent(name, **fields))
        self.name = name

    @property
    def agent(self):
        return agents.find(self.name)

    def hook(self, event, **fields):
        report = HostEvent(event=event, happened_at=clock.now(), **fields)
        answer = events.receive(self.agent, report)
        return "".join([answer.context, *answer.later_parts])

    def show(self, state):
        self.agent.binding.change(state=state, state_at=clock.now())

    def waiting_sends(self):
        return list(self.agent.sends.filter(state__in=Send.OPEN).order_by("-urgent", "pk"))

    def take_prompt(self):
        """The next send is typed and entered. Returns all that the model then reads."""
        send = self.waiting_sends()[0]
        send.move(Send.State.SENDING, step=Send.Step.ENTERING, entered_at=clock.now())
        context = self.hook("prompt", prompt=send.text)
        self.show("busy")
        return f"{send.text}\n{context}"

    def end_turn(self, answer="Done.", **more):
        self.hook("turn-end", answer=answer, **more)
        self.show("ready")

    def ask(self, text="How many tests fail?", agent="worker"):
        return self.call("/asks", {"agent": agent, "text": text})

    def again(self, ask):
        return self.read(f"/asks/{ask['id']}")


def take_round():
    """What the owners find of turns and asks, and then the web process's chores."""
    for agent in agents.everyone().exclude(binding=None):
        turn = agent.open_turn()
        if turn and not agent.trouble:
            turns.end_if_over(agent, turn, clock.ago(3600))
        answering.give_up_if_unanswered(agent)
    for chore in periodic.steps_of_a_round():
        chore()


def lead_and_worker():
    return Member("boss", is_lead=True), Member("worker", coordinator="boss")
