"""Proxies that stand between Kerf and the real API server, and spoil what they are told to."""

import contextlib
import json
import math
import select
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.paths.append(self.path)
        fault = self.server.fault_for(self.path)
        if isinstance(fault, int):
            return self.reply(fault, json.dumps({"message": "injected"}).encode())
        upstream = self.server.plane.connect()
        with contextlib.closing(upstream), contextlib.suppress(OSError):
            upstream.request(self.command, self.path, body, dict(self.headers))
            response = upstream.getresponse()
            if fault == "lose the reply":
                return
            if "watch=" not in self.path:
                return self.reply(response.status, response.read())
            self.reply(response.status, b"")
            self.relay_watch(response)

    do_GET = do_PUT = do_POST = do_PATCH = relay

    def reply(self, status, body):
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(body)

    def relay_watch(self, response):
        for line in response:
            self.server.watches_flow.wait()
            if self.server.fault_for(f"event {self.path}"):
                status = {"code": 410, "message": "too old resource version"}
                return self.wfile.write(
                    json.dumps({"type": "ERROR", "object": status}).encode() + b"\n"
                )
            self.wfile.write(line)

    def log_message(self, *_):
        pass


class FaultyProxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), Handler)
        self.plane = plane
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.watches_flow = threading.Event()
        self.watches_flow.set()
        self.paths = []  # Of every request so far.
        self._faults = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def spoil(self, part_of_path, *faults):
        """Each fault spoils one request: an HTTP status answers it, or "lose the reply" lets it
        through; "pass" leaves it alone. For "event PATH", any fault replaces the next event
        of a watch with 410 Gone.
        """
        with self._lock:
            self._faults += [(part_of_path, fault) for fault in faults]

    def fault_for(self, path):
        with self._lock:
            for entry in self._faults:
                if entry[0] in path:
                    self._faults.remove(entry)
                    return entry[1]

    def handle_error(self, *_):
        pass  # Killing either end is what these tests do.


class TunnelHandler(socketserver.BaseRequestHandler):
    def handle(self):
        tunnel, client = self.server, self.request
        with socket.create_connection(("127.0.0.1", tunnel.plane.port)) as upstream:
            tunnel.accepted += 1
            number = tunnel.accepted
            received = 0
            while True:
                for source in select.select([client, upstream], [], [])[0]:
                    data = source.recv(65536)
                    if not data:
                        return
                    received += len(data) if source is upstream else 0
                    if number > tunnel.silenced and (number > 1 or received < tunnel.first_bytes):
                        (upstream if source is client else client).sendall(data)


class Tunnel(socketserver.ThreadingTCPServer):
    """Forwards bytes as a load balancer does, so TLS and HTTP/2 reach the real server."""

    daemon_threads = True
    block_on_close = False

    def __init__(self, plane, host="127.0.0.1", first_bytes=math.inf):
        """The first connection goes silent by itself once the server has sent `first_bytes`."""
        is_ipv6 = ":" in host
        self.address_family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        super().__init__((host, 0), TunnelHandler)
        self.plane = plane
        self.url = f"https://{f'[{host}]' if is_ipv6 else host}:{self.server_address[1]}"
        self.accepted = 0
        self.first_bytes = first_bytes
        self.silenced = 0  # The connections up to this number forward nothing.
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def go_silent(self):
        """The present connections stay open and swallow all bytes. New ones work."""
        self.silenced = self.accepted

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # Killing either end is what these tests do.
