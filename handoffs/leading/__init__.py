"""What a lead does with its team, and what it is told of it. `fleet.teams` says who is in it.

asks        putting a question to an agent, and handing its answer over
answering   finding the turn that answers an ask, or that none will
progress    whether an agent is at work, and what stands in its way
notices     telling an idle lead what it has missed
briefing    its team and its asks, for its successor
"""
