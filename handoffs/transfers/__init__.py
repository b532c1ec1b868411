"""Handing work from one agent, the giver, to another, the taker.

    moves, beginning, settling   the row's life, as a handoff has one
    holdings                     who has which work, and what an agent was handed
    parcel, wording, carrying    what the taker gets: an account, a briefing, and the giver's memory
    giver, hooks                 keeping the giver from going on, and telling both agents
    fallback                     transfers that a usage limit begins
    purging                      taking a secret out of what was handed over

The steps that touch a host are in `handoffs.worker.transfer_steps`.
"""
