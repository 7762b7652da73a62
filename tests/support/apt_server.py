"""Serves debs.py's repository on a throwaway host's loopback, until the host ends. It returns once it listens.

    apt_server.py PORT [CERTIFICATE KEY]

It adds a line to /run/requests for each request. It is a proxy too, for any server. Below /private/ it wants the login
`apt:s3/cr@t`, and /moved/ redirects to /private/.
"""

import base64
import http.server
import os
import ssl
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Handler(http.server.BaseHTTPRequestHandler):
    # Under HTTP/1.0 Python ends each connection with no TLS farewell, which apt 3 takes for a cut.
    protocol_version = "HTTP/1.1"

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        file = Path("/repository", Path(path).name)
        if path == "/stall":
            Path("/run/stalled").write_text("now\n")
            self.rfile.read()
        elif path.startswith("/moved/"):
            self.answer(302, Location=f"/private/{file.name}")
        elif path.startswith("/private/") and \
                self.headers["Authorization"] != "Basic " + base64.b64encode(b"apt:s3/cr@t").decode():
            self.answer(401)
        elif file.is_file():
            self.answer(200, file.read_bytes())
        else:
            self.answer(404)

    def log_request(self, code="-", size="-"):
        with open("/run/requests", "a") as log:
            print(self.command, self.path, int(code), file=log)


def main(port, *identity):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
    if identity:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*identity)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    if os.fork() == 0:
        for fd in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), fd)
        server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
