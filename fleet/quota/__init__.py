"""Subscriptions' allowances: how much of each window is used, by whom, and when it is reset.

accounts   tells which account a process is signed in to
recording  merges the readings of an account's agents, and alerts as a window nears its end
showing    lists the open windows, with each agent's share
"""
