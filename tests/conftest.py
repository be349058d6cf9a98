import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from loclearn_lib import LocLearn
from loclearn_lib.cues import all_cues
from loclearn_lib.data import load_data
from loclearn_lib.objectness import Objectness
from loclearn_lib.tool import has_deep_extra

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("deep") and not has_deep_extra():
        pytest.skip("the deep extra is not installed")


@pytest.fixture(scope="session", autouse=True)
def private_cache():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCLEARN_CACHE", folder)
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCLEARN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("LOCLEARN_DATA"):
        pytest.skip("LOCLEARN_DATA names no folder of real photos")
    return Path(os.environ["LOCLEARN_DATA"])


@pytest.fixture(scope="session")
def voc(real_data):
    return load_data(real_data / "VOC2007", meta_photos=None)


@pytest.fixture(scope="session")
def demo():
    return load_data(test_photos=6, meta_photos=3, negative_photos=6)


@pytest.fixture(scope="session")
def model(demo):
    """Setup d, small. Tests vary it with `but`, which copies."""
    proposer, cues = Objectness(pool_size=10_000), all_cues(surf_words=64)
    return LocLearn(proposer=proposer, cues=cues, n_windows=40, tuning_trials=8).fit(demo.meta_sets)
