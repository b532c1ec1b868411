"""Keeping a row for each turn of an agent.

reported    the turns that hooks tell of
inferred    the beginnings and ends that no hook tells of, from what the watcher saw
answers     which last words are kept, and for how long
"""
