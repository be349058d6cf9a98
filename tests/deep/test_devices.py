import os
import socket
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.deep

from loclearn_lib import InputError  # noqa: E402
from loclearn_lib.deep import Backbone, devices  # noqa: E402
from loclearn_lib.deep.segmenter import Segmenter  # noqa: E402
from loclearn_lib.runtime import parallel_map, use_workers  # noqa: E402


@pytest.fixture
def gpu(monkeypatch):
    """PyTorch says that it has one, and none is ever touched."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *shape, device: torch.zeros(*shape))
    monkeypatch.setattr(devices, "_failed", set())
    devices._resolved.cache_clear()
    yield
    devices._resolved.cache_clear()
    use_workers(1)


def test_a_gpu_that_fails_hands_the_rest_to_the_cpu_under_other_keys(gpu, capsys):
    def work(n):
        if n == 1 and devices.device() == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory.\nTry less.")
        return devices.arithmetic()[0]

    assert devices.through_models(work, range(3), "") == ["cuda", "cpu", "cpu"]
    assert "The device cuda failed (CUDA out of memory)" in capsys.readouterr().err


def test_one_process_has_the_gpu(gpu):
    use_workers(2)
    assert parallel_map(lambda _: devices.is_worker(), range(2), "") == [True, True]
    with devices.on_cpu():
        assert devices.device() == "cpu"
    assert devices.device() == "cuda"


def test_a_scheduler_and_a_device_are_never_ignored(gpu, capsys):
    assert devices._resolved("auto", True) == "cpu" and "--scheduler" in capsys.readouterr().err
    for wanted, on_cluster, cause in (
        ("cuda", True, "leave out --device"),
        ("mps", False, "no device mps"),
    ):
        with pytest.raises(InputError, match=cause):
            devices._resolved(wanted, on_cluster)


def test_models_that_are_on_disk_load_without_a_call_to_the_hub():
    Backbone().check()
    Segmenter().check()
    script = "from loclearn_lib import setup; setup('masks')"
    with socket.create_server(("127.0.0.1", 0)) as stalled:
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{stalled.getsockname()[1]}"}
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | hub, check=True, timeout=120
        )
        stalled.setblocking(False)
        with pytest.raises(BlockingIOError):
            stalled.accept()
