"""The localizer that finds every instance."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import NamedTuple, Self, TypeVar

import numpy as np

from loclearn_lib.boxes import to_pixels, to_relative
from loclearn_lib.data.annotations import UNNAMED
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.given import AnyPhotos, named_photos, read_given
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.reading import Labels
from loclearn_lib.data.sets import PhotoSet, Sets, as_sets
from loclearn_lib.deep.background import Background
from loclearn_lib.deep.devices import on_cpu, through_models
from loclearn_lib.deep.localizer import DinoLocLearn
from loclearn_lib.deep.pretrained import release_gpu
from loclearn_lib.deep.segmenter import Segmenter
from loclearn_lib.localization.localizer import Localizer, Located, Pins
from loclearn_lib.localization.result import Detections
from loclearn_lib.masks.clicks import Choices, at_point
from loclearn_lib.masks.concept import Concept, Example
from loclearn_lib.masks.doubts import doubt
from loclearn_lib.masks.episodes import Stage
from loclearn_lib.masks.learning import Judge, Scene, concepts, identity
from loclearn_lib.masks.outlines import outlined
from loclearn_lib.masks.ranker import Ranker, strongest
from loclearn_lib.masks.scenes import in_groups, prepare, rough_boxes
from loclearn_lib.masks.survey import Surveyor
from loclearn_lib.masks.tiles import tiles_for
from loclearn_lib.masks.training import fit_rankers
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.workers import one_blas_thread, thread_map

Boxed = TypeVar("Boxed", bound=Dataset)

_LEARNED_FROM = {1: 60, 2: 60, 4: 20}  # the most photos in memory, by the tiles along a side
_SCOUTED = 10  # photos in which the objects' size is estimated


class _Said(NamedTuple):
    """What the user has said of photos, by their place."""

    given: Pins
    checked: Collection[int]
    rejected: Pins


@dataclass(kw_only=True)
class MaskLocalizer(Localizer, stored_as="masks.MaskLocalizer"):
    """Ranks SAM 2's segments by the set's evidence. `setup("masks")` has its fitted rankers.

    It learns the class from the photos that `locate` is given, unless it has `concepts`.

    Parameters
    ----------
    dino, segmenter : give the tokens and a first guess, and the segments.
    rankers : several fits, whose mean ranks the candidates.
    rounds : how often the class is learned anew from the best boxes. A second gained nothing.
    tiles : 1, 2 or 4 along each side of a photo; 0 chooses by the size of the objects.
    concepts : the classes that `learn` has added, by name.
    """

    dino: DinoLocLearn
    segmenter: Segmenter = field(default_factory=Segmenter)
    rankers: Sequence[Ranker] = field(default=(), repr=False)
    rounds: int = 1
    tiles: int = 0
    concepts: Mapping[str, Concept] = field(default_factory=dict)

    def fit(self, sets: Sets) -> Self:
        """Train the rankers on sets of other classes, in which every instance has a box."""
        self.rankers = fit_masks(as_sets(sets), model=self).rankers
        return self

    def learn(
        self,
        photos: AnyPhotos,
        *,
        pins: Labels | None = None,
        checked: Labels | None = None,
        rejected: Labels | None = None,
        negatives: AnyPhotos = (),
        label: str = UNNAMED,
    ) -> Self:
        """A copy that knows one more class, and finds it in new photos without these.

        Parameters
        ----------
        photos, negatives : as `locate` takes them.
        pins : boxes of some of the objects.
        checked : photos with all their boxes, or none. What else would be boxed there is a negative.
        rejected : boxes that are not of the class.
        label : the class's name. If it knows that one, its examples from other photos still count.

        Returns
        -------
        A `MaskLocalizer`.
        """
        if not (named := named_photos(photos)):
            raise InputError("there are no photos to learn from")
        paths = {name: photo.path for name, photo in named}
        pinned, finished, wrong = (
            {} if x is None else read_given(x, paths, label) for x in (pins, checked, rejected)
        )
        places = {name: n for n, (name, _) in enumerate(named)}
        said = _Said(
            {places[name]: boxes for name, boxes in (pinned | finished).items()},
            {places[name] for name in finished},
            {places[name]: boxes for name, boxes in wrong.items() if len(boxes)},
        )
        others = [photo for _, photo in named_photos(negatives)]
        concept = self._learn([p for _, p in named], said, others, self.concepts.get(label))
        return self.but(concepts={**self.concepts, label: concept})

    def outline(self, found: Boxed) -> Boxed:
        """The same boxes, each with a mask.

        Parameters
        ----------
        found : a `Result`, or any `Dataset` whose photos are at hand.

        Returns
        -------
        One of the same type.
        """
        entries = through_models(partial(outlined, self.segmenter), list(found), "masks")
        return replace(found, entries=entries)

    def click(self, photo: Photo, point: tuple[float, float], zoom: float = 1) -> Choices:
        """The objects that a point in pixels may mean, from part to whole."""
        with on_cpu():  # a review's learner has the GPU
            return at_point(self.segmenter, photo, point, zoom)

    def batches(self, photos: Sequence) -> list[list]:
        """Parts of some photos, in each of which `locate` finds what it would find in all."""
        return in_groups(photos)

    def check(self) -> None:
        """Load the large models now, so that one that is missing is refused before any long work."""
        self.dino.backbone.check()
        self.segmenter.check()

    def release_gpu(self) -> None:
        """Free its memory there, for another process. It is taken again when it is needed."""
        release_gpu()

    def without(self, label: str) -> Self:
        """As it would be for a new class: with only the fits that did not train to find it."""
        unseen = [ranker for ranker in self.rankers if label in ranker.unseen]
        return self.but(dino=self.dino.without(label), rankers=unseen or self.rankers)

    def surveyor(self, tiles: int) -> Surveyor:
        """What turns a photo into tokens and segments."""
        if tiles not in _LEARNED_FROM:
            raise InputError(f"tiles must be 0, 1, 2 or 4, not {tiles!r}")
        mean, covariance = (x.cpu().numpy() for x in Background.evenly(self.dino.backgrounds))
        return Surveyor(self.dino.backbone, self.segmenter, mean, covariance, tiles)

    def _examples(self, pins: np.ndarray) -> np.ndarray:
        return pins

    def _locate(self, photos: list[Photo], negatives: list[Photo], pins: Pins, top: int) -> Located:
        known = self.concepts or {"": self._learn(photos, _Said(pins, (), {}), negatives)}
        rough, by_class = rough_boxes(self.dino, photos), []
        for concept in known.values():
            surveyor = self.surveyor(concept.tiles)
            find = partial(_find, surveyor, Judge(self.rankers), concept)
            by_class.append(through_models(find, list(zip(photos, rough, strict=True)), "boxes"))
        found = [strongest(rivals, top) for rivals in zip(*by_class, strict=True)]
        names = np.array(list(known))
        return Located([x for x, _ in found], classes=[names[k].tolist() for _, k in found])

    def _learn(
        self,
        photos: list[Photo],
        said: _Said,
        negatives: list[Photo],
        earlier: Concept | None = None,
    ) -> Concept:
        given, wrong = (
            defaultdict(lambda: np.empty((0, 4)), {n: to_relative(x[n], photos[n].size) for n in x})
            for x in (said.given, said.rejected)
        )
        known, known_wrong = _from_other_photos(earlier, photos + negatives)
        drawn = np.vstack([np.empty((0, 4)), *given.values(), *(e.box for e in known)])
        if len(said.checked) == len(photos) and not len(drawn):
            raise InputError("every photo is checked and has no box, so there is nothing to learn")
        negatives = _evenly(negatives, _SCOUTED * 2)
        rough = rough_boxes(self.dino, photos) + rough_boxes(self.dino, negatives)
        finished, every = {*said.checked, *range(len(photos), len(rough))}, photos + negatives
        # Photos with boxes come first, then those that show what is wrong, and then the others.
        shown = sorted(n for n in given if len(given[n]))
        warning = sorted({*finished, *wrong} - {*shown})
        rest = sorted(set(range(len(photos))) - {*shown, *warning})

        def learned(tiles: int, count: int) -> Concept:
            members = _evenly(shown, count) + _evenly(warning, count // 3)
            members = sorted(members + _evenly(rest, max(count - len(members), count // 2)))
            prepare(surveyor := self.surveyor(tiles), [every[n] for n in members])
            scenes = thread_map(
                lambda n: Scene.of(surveyor, every[n], rough[n], given[n], n in finished, wrong[n]),
                members,
            )
            steps = concepts(scenes, Judge(self.rankers), tiles, known, known_wrong)
            with one_blas_thread():  # so that the last digits do not depend on the number of cores
                *_, concept = islice(steps, self.rounds + 1)
            return replace(concept, doubt=doubt(concept, scenes))

        side = float(np.median([max(photo.size) for photo in photos]))
        tiles = self.tiles or tiles_for(drawn, side)
        while not self.tiles and tiles < tiles_for(np.full((1, 4), 0.0), side):
            if (finer := tiles_for(learned(tiles, _SCOUTED).found.boxes, side)) <= tiles:
                break
            tiles = finer
        return learned(tiles, _LEARNED_FROM.get(tiles, 1))


def fit_masks(
    sets: Sequence[PhotoSet],
    model: MaskLocalizer,
    *,
    left_out: Sequence[str] = (),
    steps: int = 2500,
    random_state: int = 0,
) -> MaskLocalizer:
    """Train a ranker for each class that is left out, and calibrate it on the others of those.

    Parameters
    ----------
    sets : of at least three classes, with a box on every instance.
    model : gives the large models and the number of rounds.
    left_out : some of the classes; by default the later half.
    steps, random_state : of each network's training.

    Returns
    -------
    A copy of `model` with new rankers.
    """
    labels = list(dict.fromkeys(photo_set.label for photo_set in sets))
    left_out = list(left_out or labels[len(labels) // 2 :])
    if len(left_out) < 2 or not set(left_out) < set(labels):
        raise InputError("the rankers need sets of three classes: two to leave out, and another")
    stages = [_staged(model, photo_set) for photo_set in sets]
    rankers = fit_rankers(stages, left_out, model.rounds, steps, random_state)
    return model.but(rankers=rankers, concepts={})


def _staged(model: MaskLocalizer, photo_set: PhotoSet) -> Stage:
    photos = list(photo_set.photos)
    boxes = np.vstack(
        [to_relative(x, p.size) for x, p in zip(photo_set.truth, photos, strict=True)]
    )
    surveyor = model.surveyor(model.tiles or tiles_for(boxes, max(photos[0].size)))
    rough = rough_boxes(model.dino.without(photo_set.label), photos)
    prepare(surveyor, photos)
    return Stage(photo_set, surveyor, rough)


def _from_other_photos(
    concept: Concept | None, photos: list[Photo]
) -> tuple[list[Example], list[Example]]:
    """Its examples of the class and of what is not. The user's, if it has any."""
    if concept is None:
        return [], []
    here = set(map(identity, photos))
    return concept.given.outside(here) or concept.found.outside(here), concept.rejected.outside(
        here
    )


def _find(
    surveyor: Surveyor, judge: Judge, concept: Concept, task: tuple[Photo, Detections]
) -> Detections:
    judged = judge(concept, Scene.of(surveyor, *task))
    return Detections(to_pixels(judged.objects.boxes, task[0].size), judged.scores)


def _evenly(items: list, count: int) -> list:
    return [items[k] for k in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]
