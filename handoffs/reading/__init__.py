"""Arranging what is stored, for a person to read. Nothing here writes.

A session's page shows one of its `stretches`. `threads` puts each result with its call and each
subagent under its call, `words` makes an entry's text fit to show, `sent` ties sends to their
prompts, and `story` adds what else the service did meanwhile. `listing` finds what the log shows.
"""
