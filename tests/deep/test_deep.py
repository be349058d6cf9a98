import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.deep

from loclearn_lib import InputError, LocLearn, localize, setup  # noqa: E402
from loclearn_lib.boxes import area, iou  # noqa: E402
from loclearn_lib.cues import Normalised  # noqa: E402
from loclearn_lib.data import load_data  # noqa: E402
from loclearn_lib.deep import Backbone, Dino, DinoLocLearn, fit_dino, largest_component  # noqa: E402
from loclearn_lib.deep.background import Background  # noqa: E402
from loclearn_lib.deep.neighbours import Neighbours  # noqa: E402
from loclearn_lib.deep.patches import coverage, overlaps  # noqa: E402
from loclearn_lib.deep.regions import regions  # noqa: E402
from loclearn_lib.objectness import RandomWindows  # noqa: E402


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2, patch_size=4
    )
    transformers.Dinov2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("tiny"))
    return str(folder)


def test_our_attention_is_the_models_own(demo):
    backbone = Backbone()
    square = backbone.square(demo.test_sets[0].photos[0])
    model = transformers.AutoModel.from_pretrained(backbone.name, attn_implementation="eager")
    pixels = (torch.tensor(square) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    with torch.no_grad():
        rows = model(pixels.permute(2, 0, 1)[None], output_attentions=True).attentions[-1][
            0, :, 0, 5:
        ]
    expected = (rows / rows.mean(dim=1, keepdim=True)).mean(dim=0)
    ours = backbone.encode(square).attention[0, 0].float().cpu()
    torch.testing.assert_close(ours, expected, rtol=0.02, atol=0.01)


def test_backgrounds_match_numpy():
    tokens = (
        torch.randn(20, 30, 4, generator=torch.Generator().manual_seed(0))
        + torch.arange(20)[:, None, None]
    )
    mixed = Background.of(tokens[:15]).mixed(Background.of(tokens[15:]), 0.25)
    np.testing.assert_allclose(
        mixed.covariance, np.cov(tokens.flatten(0, 1).T, bias=True), rtol=1e-3
    )


def test_box_arithmetic_on_patches_matches_numpy():
    corners = np.sort(np.random.default_rng(0).random((30, 2, 2)), axis=1)
    boxes = torch.tensor(corners.reshape(1, -1, 4))
    plain = boxes[0].numpy()
    np.testing.assert_allclose(coverage(boxes, 7)[0].mean(dim=1), area(plain))
    np.testing.assert_allclose(overlaps(boxes, boxes)[0], iou(plain[:, None], plain))


def test_spreading_over_neighbours_is_a_matrix_product():
    torch.manual_seed(0)
    near, maps = Neighbours.of(torch.randn(3, 40, 5)), torch.randn(3, 2, 40)
    matrix = torch.zeros(3, 40, 40).scatter(2, near.patches.long(), near.weights.float())
    torch.testing.assert_close(near.spread(maps), maps @ matrix.mT)


def test_regions_hold_each_object_and_start_with_the_largest():
    objects = torch.tensor([[2, 3, 12, 20], [18, 5, 24, 10]]) / 28
    inside = coverage(objects, 28).amax(dim=0).numpy()
    ious = iou(regions(inside, inside)[:, None], objects.numpy())
    assert ious[0, 0] > 0.95 and ious[:, 1].max() > 0.95


def test_the_largest_component():
    mask = np.array([[1, 0, 1, 1], [0, 0, 0, 1]], bool)
    assert largest_component(mask, (40, 20)).tolist() == [20, 0, 40, 20]
    assert largest_component(mask & False, (40, 20)).tolist() == [0, 0, 40, 20]


def test_another_model_works_and_says_what_it_lacks(tiny, demo, capsys):
    paths = [photo.path for photo in demo.test_sets[0].photos]
    assert len(localize(paths, model=tiny, jobs=1)) == len(paths)
    assert "fitted for another model" in capsys.readouterr().err


def test_a_model_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(InputError, match=f"cannot load the model '{tmp_path}'"):
        Backbone(str(tmp_path)).check()


def test_meta_training_survives_saving(tiny, tmp_path):
    data = load_data(meta_classes=["bird", "house"], meta_photos=3)
    fitted = fit_dino(data, tiny, examples=4, steps=1)
    assert fitted.without("bird").unseen == [["bird"]] and not fitted.caveat
    fitted.save(tmp_path / "a.npz")
    loaded = DinoLocLearn.load(tmp_path / "a.npz")
    assert (loaded.weights, loaded.unseen) == (fitted.weights, fitted.unseen)
    torch.testing.assert_close(loaded.backgrounds, fitted.backgrounds)
    torch.testing.assert_close(
        loaded.networks[1].state_dict(), fitted.networks[1].state_dict(), atol=1e-3, rtol=1e-3
    )


def test_the_cue_plugs_into_loclearn(tiny, demo):
    cues = [Normalised(Dino(Backbone(tiny)), power=1, components=4, whiten=True)]
    model = LocLearn(proposer=RandomWindows(), cues=cues, n_windows=8, tuning_trials=4)
    found = model.fit(demo.meta_sets[:2]).locate(demo.test_sets[0].photos).trace
    assert found.boxes.shape == (6, 4) and found.lower_bounds[0] <= found.energies[0]


@pytest.mark.parametrize("grid", [12, 32])
def test_the_grid_is_the_encoders(grid, tiny, demo):
    model = setup("dino", model=tiny).but(backbone=Backbone(tiny, grid))
    (*_, last), fish = model.stages(model.describe(demo.test_sets[0].photos)), demo.test_sets[0]
    assert (
        last.maps.shape == (6, grid, grid) and (model.locate(fish).boxes == last.trace.boxes).all()
    )
