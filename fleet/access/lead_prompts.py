"""What holds for every prompt that a lead causes: it carries the lead's name, and it is counted."""

import math
import re
from datetime import timedelta

from django.conf import settings

from fleet import clock
from fleet.errors import Problem
from fleet.models import Agent, Alert
from fleet.models.sends import FROM_LEAD, OWN_PROMPT

WINDOW = timedelta(hours=1)
MARKS = "|".join(map(re.escape, (OWN_PROMPT, FROM_LEAD)))
MARKED_LINE = re.compile(rf"\n[^\w\n]*({MARKS})", re.IGNORECASE)


def signed(lead: Agent, text: str) -> str:
    """Nothing comes before the signature, so no runtime takes the text for a command."""
    marked = MARKED_LINE.search(text)
    if marked:
        detail = f"A line that begins with `{marked[1]}` would pass for another's words. Reword it."
        raise Problem("text-poses", detail)
    return f"{FROM_LEAD}{lead}] {text}"


def count(lead: Agent, agent: Agent) -> None:
    """Call it in the transaction that prompts the agent. Past the limit, it refuses."""
    agent.lock()
    window_began = clock.now() - WINDOW
    agent.lead_prompts.filter(created_at__lte=window_began).delete()
    recent = list(agent.lead_prompts.filter(lead=lead).order_by("created_at"))
    allowed = settings.FLEET_LEAD_PROMPTS_PER_HOUR
    if len(recent) >= allowed:
        wait = recent[0].created_at - window_began if recent else WINDOW
        seconds = math.ceil(wait.total_seconds())
        detail = (
            f"A lead prompts {agent} at most {allowed} times an hour "
            "(FLEET_LEAD_PROMPTS_PER_HOUR). This may be a loop, so stop and tell a person. "
            f"The next is allowed in {math.ceil(seconds / 60)} min."
        )
        raise Problem("rate-limited", detail, 429, retry_after=seconds)
    agent.lead_prompts.create(lead=lead)
    if len(recent) + 1 == allowed:
        key = f"lead-limit:{lead.pk}:{agent.pk}:{clock.now():%Y-%m-%dT%H}"
        said = f"{lead} has prompted {agent} as often as an hour allows. They may be in a loop."
        Alert.raise_once(key, said, lead.get_absolute_url())
