"""Handing work from one agent, the giver, to another, the taker.

    beginning, fallback          by a person or an agent; at a usage limit
    steps                        what the hosts' workers do, from the snapshot to the taker's prompt
    settling                     cancelling and retrying
    holdings                     who has which work
    parcel, whereabouts          what is gathered for the taker
    wording, carrying, telling   its briefing, the giver's memory, and what hooks say to both

The moves are in `handoffs.models.transfers`.
"""
