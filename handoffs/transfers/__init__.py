"""Handing work from one agent, the giver, to another, the taker.

    moves, beginning, settling   the row's life, as a handoff has one
    holdings                     who has which work, and what an agent was handed
    parcel, wording, carrying    what the taker gets: an account, a briefing, and the giver's memory
    givers                       keeping the giver from going on
    telling, invoking            what hooks and later briefings say to both; the giver's skill
    fallback                     transfers that a usage limit begins

The steps that touch a host are in `handoffs.worker.giving` and `handoffs.worker.taking`.
"""
