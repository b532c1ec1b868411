"""Who and where: agents, sockets, sessions, access and sends."""
