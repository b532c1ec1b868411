"""Handing work from one agent, the giver, to another, the taker.

The moves are in `handoffs.models.transfers`, and `handoffs.holdings` says who has which work.
What the taker is told and given is in `handoffs.briefing`: `carrying` and `transfer_*`.
"""
