"""Servers on loopback that take alerts: one for HTTP, and one for mail."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

SECRET = "hunter2xylophone"


class Posts(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append(json.loads(body))
        self.server.may_answer.wait()
        self.answer(self.server.status)

    def do_GET(self):
        self.answer(200)

    def answer(self, status):
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Mail(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.take_message()
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")

    def take_message(self):
        self.wfile.write(b"354 go on\r\n")
        content = b"".join(iter(self.rfile.readline, b".\r\n"))
        self.server.received.append(email.message_from_bytes(content, policy=email.policy.default))


@contextmanager
def serving(server):
    server.received = []
    server.address = f"127.0.0.1:{server.server_address[1]}"
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def web_receiver():
    """It answers with its `status`, once `may_answer` is set."""
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Posts)) as server:
        server.status = 200
        server.url = f"json://fleet:{SECRET}@{server.address}/{SECRET}"
        server.may_answer = threading.Event()
        server.may_answer.set()
        try:
            yield server
        finally:
            server.may_answer.set()


@contextmanager
def mail_receiver():
    with serving(ThreadingTCPServer(("127.0.0.1", 0), Mail)) as server:
        server.url = f"mailto://{server.address}?from=fleet@fleet.example&to=owner@fleet.example"
        yield server
