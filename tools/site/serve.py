"""Serve the directory that holds this file, on loopback or to a room. It needs only Python."""

import argparse
import socket
import sys
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class SiteHandler(SimpleHTTPRequestHandler):
    # On Windows the registry may call a script plain text, which a browser then refuses to run.
    extensions_map = {".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm"}

    def log_message(self, *_: object) -> None:
        pass


class SiteServer(ThreadingHTTPServer):
    request_queue_size = 256  # a whole class opens a page at once


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--room", action="store_true", help="let other computers connect")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    handler = partial(SiteHandler, directory=str(Path(__file__).resolve().parent))
    try:
        server = SiteServer(("" if options.room else "127.0.0.1", options.port), handler)
    except (OSError, OverflowError) as error:
        sys.exit(f"Port {options.port} cannot be used ({error}). Choose another with --port.")
    port = server.server_port
    print(f"On this computer, open http://127.0.0.1:{port}/")
    if options.room:
        print(f"On the others, open http://{socket.gethostname()}:{port}/")
        print("If they do not find that name, use this computer's IP address instead.")
    print("Press Ctrl + C to stop.", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
