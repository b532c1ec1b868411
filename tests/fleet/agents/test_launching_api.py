import pytest

from fleet import agents
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Job, Role
from tests.support import rows


def test_an_agent_without_a_launch_command_is_refused_before_any_host_is_asked(operator):
    agent = rows.agent("idle", "claude")

    with pytest.raises(Problem, match="fleet agent command idle"):
        agents.launch(Caller("operator", Role.OPERATOR), agent, "")

    assert operator.call("/agents/idle/launch", status=409)["code"] == "no-launch-command"
    assert not Job.objects.exists()
