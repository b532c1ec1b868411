"""Who and where: agents, sockets, sessions, access and sends.

Every hook imports this package, so it imports nothing itself.
"""
