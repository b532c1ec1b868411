"""Where the features are put together. It sits above both apps, and calls each feature by name.

events      what one hook's event changes
replies     what its hook is told
state       the facts about one agent that events are decided from
jobs        which function does each job, and what becomes of one that fails
periodic    what the web process does by the clock
retirement  all that ends with an agent
revocation  all that ends with someone's access
restoring   all that is stopped after a restore
"""
