"""How the fleet stands, and what it did while nobody looked: for the board and `fleet status`.

activity    each agent's state, last words, idle time, commits and cost
marks       what happened when, for the timeline
questions   what is being asked of a person
settled     the stops that are over
"""
