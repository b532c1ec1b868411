"""Who and where: agents, sockets, sessions, access and sends."""

from fleet.moved import keep_old_paths

keep_old_paths()
