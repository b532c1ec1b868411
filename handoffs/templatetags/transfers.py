"""What other pages show of transfers."""

from typing import Any

from django import template

from fleet.models import Agent
from handoffs import holdings
from handoffs.models import Transfer
from handoffs.transfers import settling

register = template.Library()
register.simple_tag(holdings.trails_through)
register.filter(settling.next_step)

MOST_LISTED = 5


@register.simple_tag
def transfers_of(agent: Agent) -> dict[str, Any]:
    latest = Transfer.objects.involving(agent).brief().order_by("-pk")[:MOST_LISTED]
    given = holdings.stood_down_by(agent)
    is_giving = given or holdings.live_from(agent)
    others = Agent.objects.filter(retired_at=None).exclude(pk=agent.pk)
    return {
        "latest": latest,
        "holder": holdings.present_holder(given) if given else None,
        "can_give": not agent.retired_at and not is_giving and others.exists(),
    }
