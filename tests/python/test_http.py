"""URLs, against a server on loopback that each test starts."""

import base64
import gzip
import io
import os
import re
import signal
import socket
import ssl
import subprocess
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icefold


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", cut=False, **headers):
        self.send_response(status)
        for name, value in {**headers, "Content_Length": len(body)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.server.sent += len(body)
        self.wfile.write(body[: len(body) // 2] if cut else body)
        self.close_connection = cut

    def do_GET(self):
        server = self.server
        server.requests.append(self)
        mishap = server.mishaps.pop(0) if server.mishaps else None
        if callable(mishap):
            mishap()
        if isinstance(mishap, int):
            return self.answer(mishap, b"sorry", Location=server.moved_to)
        body = server.files.get(self.path)
        if body is None:
            return self.answer(404)
        headers = server.stamp(body)
        if not server.ranges:
            return self.answer(200, body, mishap == "cut", **headers)
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        if first >= len(body):
            return self.answer(416, Content_Range=f"bytes */{len(body)}")
        last = min(last, len(body) - 1, first + server.longest_range - 1)
        headers["Content_Range"] = f"bytes {first}-{last}/{len(body)}"
        return self.answer(206, body[first : last + 1], mishap == "cut", **headers)


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests, self.mishaps = {"/a.csv": b"n\n1\n2\n"}, [], []
        self.ranges, self.longest_range, self.sent, self.moved_to = True, 1 << 30, 0, "/a.csv"
        self.stamp = lambda body: {"ETag": f'"{hash(body)}"'}

    def handle_error(self, *_):
        """The client hangs up on answers that it does not need."""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Server() as made:
        thread = threading.Thread(target=made.serve_forever, args=[0.005])
        thread.start()
        yield made
        made.shutdown()
        thread.join()


@pytest.fixture
def con(tmp_path):
    return icefold.connect(cache=tmp_path / "cache", threads=3)


def parquet(rows):
    out = io.BytesIO()
    noise = pa.py_buffer(os.urandom(rows * 200))
    wide = pa.Array.from_buffers(pa.binary(200), rows, [None, noise])
    pq.write_table(pa.table({"n": range(rows), "wide": wide}), out, row_group_size=rows // 2)
    return out.getvalue()


@pytest.mark.parametrize(("ranges", "longest"), [(True, 1 << 30), (True, 300_000), (False, 0)])
def test_every_format(server, con, ranges, longest):
    server.ranges, server.longest_range = ranges, longest
    server.files["/b.jsonl.gz?v=1"] = gzip.compress(b'{"n": 2}\n' * 300_000, compresslevel=0)
    server.files["/c.parquet"] = parquet(1000)
    server.files["/empty.csv"] = b""
    assert con.read_csv([f"{server.url}/a.csv", f"{server.url}/empty.csv"]).n.sum().execute() == 3
    assert con.read_json(f"{server.url}/b.jsonl.gz?v=1").n.sum().execute() == 600_000
    assert con.read_parquet(f"{server.url}/c.parquet").n.sum().execute() == sum(range(1000))


def test_parquet_fetches_only_the_columns_used(server, con):
    body = server.files["/c.parquet"] = parquet(20_000)
    assert con.read_parquet(f"{server.url}/c.parquet").n.sum().execute() == sum(range(20_000))
    assert server.sent < len(body) / 5


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize(
    ("stamp", "reused"),
    [
        (lambda body: {"ETag": f'"{hash(body)}"'}, True),
        (lambda body: {"Last_Modified": formatdate(1e9 + body[-2], usegmt=True)}, True),
        (lambda body: {}, False),
    ],
    ids=["tag", "time", "none"],
)
def test_a_result_is_reused_only_under_the_same_stamp(server, con, ranges, stamp, reused):
    server.ranges, server.stamp = ranges, stamp
    total = con.read_csv(f"{server.url}/a.csv").n.sum()
    assert total.execute() == total.execute() == 3
    assert (con.last_run.bytes_parsed == 0) == reused
    server.files["/a.csv"] = b"n\n1\n3\n"
    assert total.execute() == 4


def test_a_recent_time_does_not_prove_that_a_file_is_unchanged(server, con):
    now = formatdate(time.time(), usegmt=True)
    server.stamp = lambda body: {"Last_Modified": now, "ETag": '"same size, same second"'}
    total = con.read_csv(f"{server.url}/a.csv").n.sum()
    assert total.execute() == 3
    server.files["/a.csv"] = b"n\n1\n3\n"
    assert total.execute() == 4


def test_urls_that_differ_in_their_query_are_different_files(server, con):
    server.stamp = lambda body: {"ETag": '"1"'}
    for n in (1, 2):
        server.files[f"/get?id={n}"] = b"n\n%d\n" % n
        assert con.read_csv(f"{server.url}/get?id={n}").n.sum().execute() == n


def test_a_file_that_changes_between_requests_is_an_error(server, con):
    server.mishaps = [None, lambda: server.files.update({"/a.csv": b"n\n5\n6\n"})]
    with pytest.raises(icefold.Error, match="changed while it was being read"):
        con.read_csv(f"{server.url}/a.csv")


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("mishaps", [[503, 429], ["cut", None, "cut"], [302]])
def test_retries_and_redirects(server, con, ranges, mishaps):
    server.ranges, server.mishaps = ranges, list(mishaps)
    assert con.read_csv(f"{server.url}/a.csv").n.sum().execute() == 3


@pytest.mark.parametrize(
    ("status", "requests", "message"),
    [(404, 1, "status 404"), (503, 4, "status 503"), (302, 11, "redirects")],
)
def test_retries_are_bounded(server, con, status, requests, message):
    server.mishaps = [status] * 50
    with pytest.raises(icefold.Error, match=rf"cannot read {server.url}/a\.csv: .*{message}"):
        con.read_csv(f"{server.url}/a.csv")
    assert len(server.requests) == requests


def test_a_redirect_cannot_lead_to_a_local_file(server, con, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    server.mishaps, server.moved_to = [302], (tmp_path / "a.csv").as_uri()
    with pytest.raises(icefold.Error, match="Unsupported protocol"):
        con.read_csv(f"{server.url}/a.csv")


def test_a_silent_server_times_out(server, con, monkeypatch):
    monkeypatch.setenv("ICEFOLD_HTTP_TIMEOUT", "1")
    over = threading.Event()
    server.mishaps = [over.wait] * 2
    try:
        with pytest.raises(icefold.Error, match="Timeout"):
            con.read_csv(f"{server.url}/a.csv")
    finally:
        over.set()


def test_credentials_reach_the_server_and_nothing_else(server, con, tmp_path):
    url = server.url.replace("//", "//ann:secret1@") + "/a.csv?token=secret2"
    server.files["/a.csv?token=secret2"] = b"n\n1\n"
    table = con.read_csv(url, filename=True)
    shown = [str(table.to_pyarrow()), table.explain(), repr(table)]
    assert base64.b64decode(server.requests[0].headers["Authorization"][6:]) == b"ann:secret1"
    for body in (b'n\n"', None):
        server.files["/a.csv?token=secret2"] = body
        with pytest.raises(icefold.Error, match=re.escape(f"{server.url}/a.csv")) as failure:
            table.to_pyarrow()
        shown.append(str(failure.value))
    stored = [str(file.read_bytes()) for file in (tmp_path / "cache").rglob("*") if file.is_file()]
    assert stored
    assert not [text for text in shown + stored if "secret" in text]


def test_certificates_are_verified(server, con, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1""".split()
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http", "https") + "/a.csv"
    with pytest.raises(icefold.Error, match="certificate"):
        con.read_csv(url)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert con.read_csv(url).n.sum().execute() == 3


def test_ctrl_c_is_seen_while_a_server_is_silent(monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    monkeypatch.setenv("ICEFOLD_HTTP_TIMEOUT", "86400")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        icefold.connect().read_csv(f"http://127.0.0.1:{silent.getsockname()[1]}/t.csv")
