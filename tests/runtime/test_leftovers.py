import subprocess
import sys

from filelock import FileLock

from loclearn_lib.runtime import leftovers, use_workers
from loclearn_lib.runtime.files import replacing

DIE = """
import os, pathlib, sys
from loclearn_lib.runtime.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as partial:
    partial.touch()
    os._exit(0)
"""


def test_only_what_a_dead_run_left_in_shared_memory_is_cleared(tmp_path, monkeypatch):
    monkeypatch.setattr(leftovers, "SHARED_MEMORY", tmp_path)
    for name in ("loclearn-a.lock", "sem.loky-a-1", "sem.loky-b-1", "sem.loky-c-1"):
        (tmp_path / name).touch()
    (tmp_path / "joblib_memmapping_folder_a_1").mkdir()
    with FileLock(tmp_path / "loclearn-b.lock"):
        use_workers(1)
        left = {path.name for path in tmp_path.iterdir()}
    assert left == {"loclearn-b.lock", "sem.loky-b-1", "sem.loky-c-1"}


def test_a_dead_runs_partial_file_is_cleared(tmp_path):
    subprocess.run([sys.executable, "-c", DIE, tmp_path / "a"], check=True)
    assert len(list(tmp_path.glob(".*.partial"))) == 1
    with replacing(tmp_path / "a") as partial:
        partial.touch()
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
