"""What a handoff asks of the database between the end of its turn and its resume prompt.

The world leaves out the probe and the writing of the briefing.
"""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from fleet.worker import delivery
from handoffs.cycle import beginning
from handoffs.worker import steps
from tests.support.documents import snapshot
from tests.support.world import World


def test_a_compaction_takes_few_calls_and_queries(db):
    def attend():
        world.report()
        agent = world.agent
        last = handoff.moves.last().pk
        with CaptureQueriesContext(connection) as queries:
            steps.attend(agent)
        moves = list(handoff.moves.filter(pk__gt=last).values_list("move", flat=True))
        if not moves:
            delivery.deliver_next(agent, world.worker)
        return moves, sum("SAVEPOINT" not in query["sql"] for query in queries)

    world = World()
    with world.patches:
        handoff = beginning.begin(world.agent, "compact")
        world.stage(snapshot(handoff.nonce))
        world.hook("turn-end")

        assert [attend() for _ in range(5)] == [
            (["verify", "queue-command"], 15),
            ([], 2),  # the command is typed
            (["act", "resume", "queue-prompt"], 20),
            ([], 2),  # the resume prompt is typed
            (["finish"], 4),
        ]
