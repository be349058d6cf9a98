import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from loclearn_lib import LocLearn, setup
from loclearn_lib.cli import main
from loclearn_lib.cues import all_cues
from loclearn_lib.data import load_data
from loclearn_lib.objectness import Objectness
from loclearn_lib.tool import has_deep_extra, labelling

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """One empty cache for a run, which its workers inherit and share."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="loclearn-tests-")
        os.environ["LOCLEARN_CACHE"] = folder.name
        config.add_cleanup(folder.cleanup)


def pytest_runtest_setup(item):
    if item.get_closest_marker("deep") and not has_deep_extra():
        pytest.skip("the deep extra is not installed")
    if "browser" in item.fixturenames and not CHROMIUM:
        pytest.skip("there is no Chromium on the PATH")


@pytest.fixture(scope="module")  # its event loop would stand in the way of other modules
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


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


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The setup `masks` on tiny models with random weights."""
    import torch
    import transformers

    from loclearn_lib.deep import Backbone
    from loclearn_lib.deep.segmenter import Segmenter

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("tiny")
    config = transformers.Dinov2Config(
        hidden_size=384, num_hidden_layers=1, num_attention_heads=2, patch_size=4, mlp_ratio=1
    )
    transformers.Dinov2Model(config).save_pretrained(folder / "dino")
    stages = {"blocks_per_stage": [1, 2, 2, 1], "embed_dim_per_stage": [8, 16, 32, 64]}
    hiera = transformers.Sam2HieraDetConfig(hidden_size=8, global_attention_blocks=[], **stages)
    vision = {"backbone_config": hiera, "backbone_channel_list": [64, 32, 16, 8]}
    config = transformers.Sam2Config(vision_config=vision, mask_decoder_config={"mlp_dim": 8})
    transformers.Sam2Model(config).save_pretrained(folder / "sam")
    model = setup("masks")
    dino = model.dino.but(
        backbone=Backbone(str(folder / "dino"), 8), networks=model.dino.networks[:1]
    )
    return model.but(dino=dino, segmenter=Segmenter(str(folder / "sam"), 64), rounds=1)


@pytest.fixture
def label(tiny, demo, tmp_path, monkeypatch):
    """Runs the command on three fish and three trucks, and returns its boxes or its status."""
    real = labelling.shipped_masks
    monkeypatch.setattr(labelling, "shipped_masks", lambda path=None: real(path) if path else tiny)
    monkeypatch.chdir(tmp_path)
    for name, photo_set in (("Fish", demo.test_sets[0]), ("truck", demo.test_sets[-1])):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for n, photo in enumerate(photo_set.photos[:3]):
            shutil.copy(photo.path, tmp_path / "photos" / name / f"{name[0]}{n}.jpg")

    def run(*flags, photos="photos", out="out"):
        status = main(["label", photos, "--out", out, "--jobs", "1", "--min-score", "0", *flags])
        return status or pd.read_csv(tmp_path / out / "boxes.csv")

    return run
