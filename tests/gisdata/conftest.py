import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest

from tests.gisdata.files import write_town


@pytest.fixture
def town(tmp_path):
    return write_town(tmp_path / "town")


@pytest.fixture
def stand_in():
    """A web server on loopback that gives `replies` in turn, and keeps the `requests` it got."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
            server.requests.append((self.headers, form))
            status, body = server.replies.pop(0) if server.replies else (404, "")
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        do_GET = do_HEAD = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/api/interpreter"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
