from django.db import models

from fleet.models.agents import Agent
from fleet.models.base import Record


class LeadPrompt(Record):
    """One time that a lead had an agent prompted. The rate limit counts these."""

    lead = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="lead_prompts")
