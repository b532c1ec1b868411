"""The worker of a host: the only process that touches tmux, git and agents' files.

host       starts the process, and its loops
tasks      takes Celery's messages
scheduler  gets each message to its agent's owner, and finds the work of lost ones
owner      does all the work for one agent, within the limits of `lanes`
inbox      applies its hooks' events, and answers them
following  reads its transcripts, and keeps its fallback current
watcher    keeps the state of every pane current
"""
