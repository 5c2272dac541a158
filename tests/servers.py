"""SPARQL servers that the tests start on loopback, and a go-between that makes them misbehave."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from situgraph.kg.remote.server import Server

# It cuts results far earlier than its usual 10,000 rows, so that small studies meet that limit too.
VIRTUOSO_INI = """
[Database]
DatabaseFile = virtuoso.db
[Parameters]
ServerPort = 127.0.0.1:{sql}
DisableUnixSocket = 1
CaseMode = 2
NumberOfBuffers = 10000
MaxDirtyBuffers = 6000
[HTTPServer]
ServerPort = 127.0.0.1:{http}
ServerThreads = 10
[SPARQL]
ResultSetMaxRows = 1000
"""
VIRTUOSO_USER = (
    "DB.DBA.USER_CREATE('writer', 'secret'); GRANT SPARQL_UPDATE TO \"writer\"; "
    "DB.DBA.RDF_DEFAULT_USER_PERMS_SET('nobody', 0); DB.DBA.RDF_DEFAULT_USER_PERMS_SET('writer', 15);"
)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, folder, ready):
    """A process, from when it has printed `ready`."""
    log = folder / f"{time.monotonic_ns()}.log"
    with log.open("w") as file, subprocess.Popen(command, cwd=folder, stdout=file, stderr=file) as process:
        try:
            deadline = time.monotonic() + 180
            while ready not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


@contextmanager
def oxigraph(folder):
    address = f"127.0.0.1:{free_port()}"
    program = shutil.which("oxigraph", path=Path(sys.executable).parent) or "oxigraph"
    with running([program, "serve", "--bind", address], folder, "Listening"):
        yield f"http://{address}/query"


@contextmanager
def virtuoso(folder):
    """`SITUGRAPH_TEST_VIRTUOSO` is the path of `virtuoso-t`. If it is set, these tests cannot be skipped."""
    program = os.environ.get("SITUGRAPH_TEST_VIRTUOSO") or shutil.which("virtuoso-t")
    if not program:
        pytest.skip("needs Virtuoso: put virtuoso-t on the PATH")
    sql, http = free_port(), free_port()
    (folder / "virtuoso.ini").write_text(VIRTUOSO_INI.format(sql=sql, http=http))
    with running([program, "-f", "-c", "virtuoso.ini"], folder, "Server online"):
        client = shutil.which("isql-vt", path=Path(program).parent) or Path(program).with_name("isql")
        subprocess.run([client, f"127.0.0.1:{sql}", "dba", "dba", f"exec={VIRTUOSO_USER}"], check=True)
        yield f"http://writer:secret@127.0.0.1:{http}/sparql-auth"


def graphs(url):
    where = 'GRAPH ?g { ?s ?p ?o } FILTER(STRSTARTS(STR(?g), "urn:situgraph:"))'
    return [graph.value for (graph,) in Server(url).rows(["?g"], where, [])]


def emptied(url):
    for graph in graphs(url):
        Server(url).endpoint.update(f"DROP SILENT GRAPH <{graph}>")
    return url


@contextmanager
def go_between(url):
    """Its `answer(request, forward)` gives a status, a body and headers. `forward()` gives those of the server."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            self.is_update = self.path.startswith("/update")
            proxy.requests.append(self)
            status, body, headers = proxy.answer(self, self.forward)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def forward(self):
            headers = {name: self.headers[name] for name in ("Content-Type", "Accept")}
            try:
                with urlopen(Request(url.removesuffix("/query") + self.path, self.body, headers)) as reply:
                    return reply.status, reply.read(), {}
            except HTTPError as error:
                return error.code, error.read(), {}

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.url, proxy.requests = f"http://127.0.0.1:{proxy.server_port}/query", []
        proxy.answer = lambda request, forward: forward()
        Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()
