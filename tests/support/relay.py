"""A proxy in front of the real server, which loses answers to order."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        relay = self.server
        relay.keys.append(self.headers["Idempotency-Key"])
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with closing(HTTPConnection("127.0.0.1", relay.target_port)) as connection:
            connection.request("POST", self.path, body, dict(self.headers))
            response = connection.getresponse()
            content = response.read()
        fault = relay.faults.pop(0) if relay.faults else ""
        if fault == "gateway timeout":
            self.send_error(504)
        elif fault != "hang up":
            self.send_response(response.status)
            self.send_header("Content-Type", response.getheader("Content-Type"))
            self.end_headers()
            self.wfile.write(content)


@contextmanager
def relay_to(service, *faults):
    """Every request reaches the service. Each fault befalls one answer, in turn."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as relay:
        relay.url = f"http://127.0.0.1:{relay.server_port}"
        relay.target_port = service.port
        relay.faults = list(faults)
        relay.keys = []
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
