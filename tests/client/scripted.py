"""A stand-in for a controller that misbehaves."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def scripted(*statuses, body=b'{"mcs": 1}'):
    """A server that answers with these statuses in turn; None hangs up."""
    left = list(statuses)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.close_connection = True
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if status := left.pop(0):
                content = body if status == 200 else b"<p>No.</p>"
                self.send_response_only(status)
                self.send_header("Content-Length", len(content))
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_PUT = do_DELETE = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", left
        finally:
            server.shutdown()
