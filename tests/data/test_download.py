"""VOC2007 from a server on this machine: fetched, checked and unpacked, also after a broken transfer."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from loclearn_lib import InputError
from loclearn_lib.data import read_voc
from loclearn_lib.data.demo.folder import demo_folder
from loclearn_lib.data.download import download_voc07
from loclearn_lib.runtime import cache_dir


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        archive, fault = self.server.archive, self.server.fault
        self.server.requests += 1
        if fault == "gone":
            return self.send_error(404)
        self.send_response(200)
        if fault != "cut with no length":
            self.send_header("Content-Length", str(len(archive)))
        self.end_headers()
        sent = {"": archive, "damaged": archive[:2000] + b"?" + archive[2001:]}
        self.wfile.write(sent.get(fault, archive[: len(archive) // 2]))


@pytest.fixture
def scenes():
    return demo_folder()


@pytest.fixture
def server(scenes, empty_cache):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for path in sorted(scenes.glob("*/00000[123].*")):
            tar.add(path, f"VOCdevkit/VOC2007/{path.relative_to(scenes).as_posix()}")
        tar.add(__file__, "../escaped")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.archive, server.fault, server.requests = packed.getvalue(), "", 0
        url = f"http://127.0.0.1:{server.server_port}/voc.tar"
        server.source = url, f"md5:{hashlib.md5(server.archive).hexdigest()}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_archive_is_unpacked_and_downloaded_once(server, scenes):
    folder = download_voc07(*server.source)
    assert download_voc07(*server.source) == folder and server.requests == 1
    for ours, theirs in zip(read_voc(folder), read_voc(scenes)[:3], strict=True):
        assert ours.instances == theirs.instances
        assert ours.photo.path.read_bytes() == theirs.photo.path.read_bytes()
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("gone", "404"),
        ("cut", "Connection broken"),
        ("cut with no length", "MD5 hash"),
        ("damaged", "MD5 hash"),
    ],
)
def test_a_broken_transfer_leaves_nothing_and_the_next_try_works(server, fault, cause):
    server.fault = fault
    with pytest.raises(InputError, match=f"voc.tar.*{cause}.*--data"):
        download_voc07(*server.source)
    assert not list((cache_dir() / "voc07-download").iterdir())
    server.fault = ""
    assert len(read_voc(download_voc07(*server.source))) == 3
