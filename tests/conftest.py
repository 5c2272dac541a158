import subprocess
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
from click.testing import CliRunner

from situgraph import Study
from situgraph.cli import main
from situgraph.kg.owl import hermit

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def _remember_the_reasoner():
    """Starting Java takes seconds, so the very same question is put to HermiT once."""
    remembered = cache(hermit.superclasses)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hermit, "superclasses", lambda turtle, classes: remembered(turtle, frozenset(classes)))
        yield


@pytest.fixture
def study():
    with Study() as opened:
        yield opened


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and specifications beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def real(shared, tmp_path_factory):
    """`real(name)` is the folder of an unpacked data set."""
    folder = tmp_path_factory.mktemp("data")

    def unpacked(name):
        subprocess.run(["bash", shared / "unpack-data", folder, name], check=True)
        return folder / name

    return unpacked


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command on a store in the test's folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SITUGRAPH_STORE", str(tmp_path / "store"))
    return lambda *arguments: CliRunner().invoke(main, [str(one) for one in arguments], catch_exceptions=False)


@pytest.fixture
def write(tmp_path):
    def written(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return written


@pytest.fixture
def listener():
    """A web server on loopback that only notes who calls."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_error(404)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/x"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
