"""LocLearn on DINOv2 tokens: evidence, candidates, the CRF, and again from the chosen boxes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from loclearn_lib.boxes import to_pixels, to_relative
from loclearn_lib.cues.shape import Shape
from loclearn_lib.data.photos import Photo
from loclearn_lib.deep.backbone import DEVICE, Backbone, Encoded
from loclearn_lib.deep.background import Background
from loclearn_lib.deep.cue import pooled
from loclearn_lib.deep.encoding import encode_photos
from loclearn_lib.deep.evidence import attention_belief, box_belief, evidence
from loclearn_lib.deep.networks import Networks
from loclearn_lib.deep.patches import GRID
from loclearn_lib.deep.proposals import Survey, propose
from loclearn_lib.localization.candidates import Candidates
from loclearn_lib.localization.instances import Instances, find_instances, pinned_say
from loclearn_lib.localization.loop import Loop
from loclearn_lib.localization.stored_weights import weights_from, weights_to_arrays
from loclearn_lib.localization.weights import Weights
from loclearn_lib.runtime.stored import load_model, part, prefixed, save_model

_KIND = "set of dino parameters"
_NEGATIVES_FOR_HALF_THE_SAY = 20


class Described(NamedTuple):
    """A set's photos with their whitened tokens."""

    photos: Sequence[Photo]
    encoded: Encoded

    def take(self, members: Sequence[int]) -> "Described":
        return Described([self.photos[n] for n in members], self.encoded.take(list(members)))


class Round(NamedTuple):
    """Each patch's chance of being foreground, the candidates, and what the CRF chose."""

    maps: np.ndarray  # (N, GRID, GRID)
    candidates: Candidates
    found: list[Instances]


@dataclass(kw_only=True)
class DinoLocLearn:
    """Made by `fit_dino` or `load`.

    Parameters
    ----------
    backbone : the model that gives the tokens.
    fitted_for : the fingerprint of the backbone that `backgrounds` belong to.
    backgrounds, networks, unseen : several fits, and for each the classes it did not train to find.
    weights, solver : of the CRF over each photo's candidates.
    rounds : how often the evidence is learned anew from the chosen boxes. A second round
        gained nothing on the meta-training sets.
    calibration : for `Instances.chances`.
    """

    backbone: Backbone
    fitted_for: str
    backgrounds: Sequence[Background] = field(repr=False)
    networks: Sequence[Networks] = field(repr=False)
    unseen: Sequence[Sequence[str]]
    weights: Weights = field(default_factory=Weights)
    solver: str = "centroid"
    rounds: int = 1
    calibration: np.ndarray = field(default_factory=lambda: np.array([0.0, 1, 0, 0]))

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def without(self, label: str) -> Self:
        """As it would be for a new class: with only the fits that did not train to find it."""
        kept = [k for k, unseen in enumerate(self.unseen) if label in unseen]
        if not kept:
            return self
        names = ("backgrounds", "networks", "unseen")
        return self.but(**{name: [getattr(self, name)[k] for k in kept] for name in names})

    @property
    def caveat(self) -> str:
        """What a user should know if the parameters were fitted for another backbone."""
        if self.fitted_for == self.backbone.__fingerprint__():
            return ""
        return (
            "The parameters were fitted for another model, so boxes are worse and scores are not"
            " calibrated: `loclearn fit` makes them for this one."
        )

    def predict(
        self,
        photos: Sequence[Photo],
        negatives: Sequence[Photo] = (),
        pins: Mapping[int, np.ndarray] | None = None,
        most: int = 1,
    ) -> list[Instances]:
        """Up to `most` boxes in each photo. `pins` holds the box of some photos, by their place."""
        for stage in self.run(self.describe(photos, negatives), pins, most):
            found = stage.found
        return found

    def describe(self, photos: Sequence[Photo], negatives: Sequence[Photo] = ()) -> Described:
        """Encode the photos, and whiten their tokens against the background and the negatives."""
        against = (
            Background.of(encode_photos(self.backbone, negatives).tokens) if negatives else None
        )
        encoded, background = (
            encode_photos(self.backbone, photos),
            Background.evenly(self.backgrounds),
        )
        if self.caveat:  # all that is known of this backbone is what it does not attend to here
            background = Background.of(encoded.tokens, 1 / (0.05 + encoded.attention[:, 0].float()))
        if against:
            share = len(negatives) / (len(negatives) + _NEGATIVES_FOR_HALF_THE_SAY)
            background = background.mixed(against, min(share, 0.5))
        background.whiten(encoded.tokens)
        return Described(photos, encoded)

    def run(
        self, described: Described, pins: Mapping[int, np.ndarray] | None = None, most: int = 1
    ) -> Iterator[Round]:
        """The first localization, and one more for each round of learning."""
        (photos, encoded), pins = described, pins or {}
        pinned = np.isin(np.arange(len(photos)), list(pins))
        spread, loop = Background.of(encoded.tokens), Loop(self.weights, solver=self.solver)
        belief = attention_belief(encoded.attention)
        if pins:
            belief = _belief(photos, [pins.get(n, np.zeros(4)) for n in range(len(photos))], pinned)
        for number in range(self.rounds + 1):
            maps = evidence(encoded.tokens, belief, spread)
            survey = Survey.of(self.networks, encoded, maps, bool(number or pins))
            candidates = self._candidates(photos, survey, pins)
            found = find_instances(loop, candidates, {}, pinned, most)
            chance = survey.maps[:, 0].unflatten(1, (GRID, GRID))
            yield Round(chance.cpu().numpy(), candidates, found)
            trust = np.where(pinned, 1, expit([one.signs[0, 0] for one in found]))
            belief = _belief(photos, [one.boxes[0] for one in found], trust * pinned_say(pinned))

    def save(self, path: Path) -> None:
        arrays = weights_to_arrays(self.weights) | {"rounds": self.rounds}
        arrays |= {"model": self.backbone.name, "fitted_for": self.fitted_for}
        arrays |= {"unseen": ["\n".join(labels) for labels in self.unseen]}
        means, covariances = (
            torch.stack(x).cpu().numpy() for x in zip(*self.backgrounds, strict=True)
        )
        arrays |= {
            "means": means,
            "covariances": np.triu(covariances),
            "calibration": self.calibration,
        }
        for k, network in enumerate(self.networks):
            state = network.state_dict()
            arrays |= prefixed(f"network{k}", {name: x.cpu().numpy() for name, x in state.items()})
        save_model(path, _KIND, arrays)

    @classmethod
    def load(cls, path: Path, model: str | None = None) -> Self:
        """What `save` wrote, with the backbone that it names unless `model` names another."""
        arrays = load_model(path, _KIND)
        networks = [Networks().to(DEVICE).eval() for _ in arrays["unseen"]]
        for k, network in enumerate(networks):
            network.load_state_dict(
                {n: torch.tensor(x) for n, x in part(f"network{k}", arrays).items()}
            )
        means, upper = (
            torch.tensor(arrays[name], device=DEVICE) for name in ("means", "covariances")
        )
        return cls(
            backbone=Backbone(model or str(arrays["model"])).check(),
            fitted_for=str(arrays["fitted_for"]),
            backgrounds=list(map(Background, means, upper + upper.triu(1).mT)),
            networks=networks,
            unseen=[str(labels).split("\n") for labels in arrays["unseen"]],
            weights=weights_from(arrays),
            rounds=int(arrays["rounds"]),
            calibration=arrays["calibration"],
        )

    def _candidates(
        self, photos: Sequence[Photo], survey: Survey, pins: Mapping[int, np.ndarray]
    ) -> Candidates:
        parts = []
        for rows, scene in survey.scenes():
            boxes, scores = propose(self.networks, scene, survey.regions[rows])
            for n in pins.keys() & range(rows.start, rows.stop):
                boxes[n - rows.start] = boxes.new_tensor(to_relative(pins[n], photos[n].size))
            parts.append([x.cpu().numpy() for x in (boxes, scores, pooled(scene.tokens, boxes))])
        relative, objectness, tokens = map(np.concatenate, zip(*parts, strict=True))
        windows = np.array(
            [to_pixels(own, p.size) for own, p in zip(relative, photos, strict=True)]
        )
        shapes = np.array(
            [Shape().describe(p, own) for own, p in zip(windows, photos, strict=True)]
        )
        return Candidates(windows, objectness, {"dino": tokens, "shape": shapes})


def _belief(photos: Sequence[Photo], boxes: Sequence[np.ndarray], say: np.ndarray) -> Tensor:
    relative = np.array([to_relative(box, p.size) for box, p in zip(boxes, photos, strict=True)])
    belief = box_belief(torch.tensor(relative, dtype=torch.float, device=DEVICE))
    return belief * belief.new_tensor(say)[:, None]
