"""Servers on loopback that take notifications."""

import email
import email.policy
import json
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

TOKEN = "t0ken-that-must-stay-secret"


class _Http(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.messages.append(message)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.path.encode())  # as error pages do

    def log_message(self, *_):
        pass


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(email.message_from_bytes(data, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def _serving(server):
    server.messages, server.status = [], 200
    server.place = f"127.0.0.1:{server.server_address[1]}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def webhook():
    """Has `url` for Apprise, the `messages` that it took, and the `status` that it answers with."""
    with _serving(HTTPServer(("127.0.0.1", 0), _Http)) as server:
        server.url = f"json://{server.place}/hook/{TOKEN}"
        yield server


@contextmanager
def mailbox():
    with _serving(socketserver.TCPServer(("127.0.0.1", 0), _Smtp)) as server:
        server.url = f"mailto://{server.place}?from=lake@example.com&to=team@example.com"
        yield server
