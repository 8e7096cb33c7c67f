"""Serves the current folder on the loopback address, and prints the rows in its trips.csv."""

import http.server
import threading

import icefold

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(icefold.read_csv(f"http://127.0.0.1:{server.server_port}/trips.csv").count().execute())
