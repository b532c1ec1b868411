"""The worker of a host: the only code that touches tmux, git and agents' files.

host        starts the process
presence    its row, its heartbeat and the sockets that it serves
scheduler   finds due rows, and publishes a message for each
tasks       takes the messages, and runs them within the limits of `lanes`
attending   one agent's turn: the apps' attendants, then `delivery`
noticing    stops that no hook reports, and why a process has ended
recovering  takes the tries that recovery has planned; `reviving` starts a process again
running     one job's turn, such as those of `binding` and `operator`
listening   hears hooks ring, and has `inbox` apply their events and answer them
watcher     keeps the state of every pane current
"""
