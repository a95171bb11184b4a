"""A real `redraft serve` on loopback, and a proxy before it that has scripted faults."""

import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import takewhile
from urllib.parse import urlsplit

import httpx2

from tests.commands import CONSENT, RUN_PY


class Served:
    def __init__(self, folder, *options, token="", cache=None):
        cache, data = str(cache or folder / "cache"), str(folder / "data")
        own = {"REDRAFT_TOKEN": token, "REDRAFT_DATA": data, "XDG_CACHE_HOME": cache}
        command = [sys.executable, RUN_PY, "serve", CONSENT, "--port", 0, "--json", *options]
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, cwd=folder, env=os.environ | own
        )
        announced = b"".join(takewhile(lambda line: line != b"}\n", self.process.stdout)) + b"}"
        self.folder, self.url = folder, json.loads(announced)["url"]
        self.port = urlsplit(self.url).port
        self.client = httpx2.Client(base_url=self.url, trust_env=False, timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.client.close()
        self.process.terminate()
        self.process.communicate(timeout=60)

    def post(self, route, body, **headers):
        headers = {"Content-Type": "application/json"} | headers
        return self.client.post(route, content=json.dumps(body), headers=headers)

    def run(self, code, language="python", **fields):
        response = self.post("/run_code", {"code": code, "language": language, **fields})
        assert response.status_code == 200, response.text
        return response.json()

    def begin(self, route, body):
        """A connection on which a request has been sent, and nothing read."""
        content = json.dumps(body).encode()
        head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        return connection


class Proxy(socketserver.ThreadingTCPServer):
    """Each POST meets the next of `faults`: "drop", "503", "garbage", or "cut" after one answer."""

    daemon_threads = True

    def __init__(self, served, faults=()):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.served, self.faults, self.bodies = served, iter(faults), []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.StreamRequestHandler):
    def handle(self):
        method, route, _ = self.rfile.readline().decode().split()
        lines = [line.decode().lower().split(": ") for line in iter(self.rfile.readline, b"\r\n")]
        if method == "GET":
            return self.answer(200, self.server.served.client.get(route).content)
        body = json.loads(self.rfile.read(int(dict(lines)["content-length"])))
        self.server.bodies.append(body)
        match fault := next(self.server.faults, None):
            case "drop":
                return None
            case "503":
                return self.answer(503, b"busy")
            case "garbage":
                return self.answer(200, b"<html>")
        response = self.server.served.post(route, body)
        content = response.content.lstrip()
        if fault == "cut":
            content = content[: content.index(b"\n") + 9]
        return self.answer(response.status_code, content)

    def answer(self, status, content):
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.1 %d X\r\nConnection: close\r\n\r\n" % status + content)
