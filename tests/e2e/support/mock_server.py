"""A small HTTP server on loopback, to stand in for a CI service's API."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def serve(work, answer):
    """Serves until the test ends, and returns the address.

    `answer(method, url, headers, body)` returns a status, bytes, and any more headers as pairs.
    """

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, *headers = answer(self.command, urlsplit(self.path), self.headers, sent)
            self.send_response(status)
            kind = "json" if body.startswith((b"{", b"[")) else "octet-stream"
            self.send_header("Content-Type", f"application/{kind}")
            self.send_header("Content-Length", str(len(body)))
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_POST = do_PATCH = respond
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    work.callback(server.server_close)
    work.callback(server.shutdown)
    return f"http://127.0.0.1:{server.server_port}"
