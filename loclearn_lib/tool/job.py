"""A labelling job, and its steps from corrections to files. `label` and `review` both take them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from loclearn_lib.boxes import best_iou
from loclearn_lib.data.annotations import Annotated, Instance
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.formats.holdout import held_out
from loclearn_lib.data.formats.writer import is_labelled
from loclearn_lib.data.photos import Photo
from loclearn_lib.localization.instances import distinct
from loclearn_lib.localization.result import Result
from loclearn_lib.metrics import PASCAL_IOU
from loclearn_lib.tool.corrections import Correction, Corrections
from loclearn_lib.tool.identity import Stamp, key

if TYPE_CHECKING:
    from loclearn_lib.masks import MaskLocalizer

T = TypeVar("T")

MIN_SCORE = 0.3
_MOST_INSTANCES = 200  # in a photo
_LEAST_PROPOSED = 0.05  # lower scores say nothing of how doubtful a photo is

Proposals = Mapping[str, tuple[Instance, ...]]  # the model's boxes by the photo's name, best first


@dataclass(frozen=True)
class Job:
    """What `label` was asked for."""

    photos: dict[str, Path] = field(default_factory=dict)
    groups: dict[str, list[str]] = field(
        default_factory=dict
    )  # the photos to search for each class
    stamps: dict[str, Stamp] = field(default_factory=dict)  # of the photos, when they were labelled
    declared: tuple[str, ...] = ()  # the classes that have a number in the label files
    by_folder: bool = False
    using: bool = False  # whether the model has examples from other photos, to be kept
    given: dict[str, Correction] = field(default_factory=dict)  # `--pin` and `--checked`, by `key`
    negatives: tuple[Path, ...] = ()
    min_score: float = MIN_SCORE
    formats: tuple[str, ...] = ()
    masks: bool = False
    val: float = 0.0
    # What the photos share, while the user has given no box: an example in some photos, by `key`.
    things: tuple[dict[str, Instance], ...] = ()
    thing: int = 0  # the number of the chosen one; 0 until there is one
    renames: dict[str, str] = field(default_factory=dict)  # that the folder's files do not have yet

    def dataset(self, names: Iterable[str]) -> Dataset:
        return Dataset([Annotated(Photo(self.photos[name]), (), name) for name in names])

    def key(self, name: str) -> str:
        return key(self.stamps[name][0], name)

    def by_name(self, records: Mapping[str, T]) -> dict[str, T]:
        """Those of some stored records that are of this job's photos."""
        return {name: records[self.key(name)] for name in self.photos if self.key(name) in records}

    def with_paths(self, change: Callable[[Path], Path]) -> Self:
        photos = {name: change(path) for name, path in self.photos.items()}
        return replace(self, photos=photos, negatives=tuple(map(change, self.negatives)))

    def classes(self, corrections: Corrections) -> list[str]:
        """Those that were asked for, and any that the user has given to a box since."""
        added = (i.label for correction in corrections.values() for i in correction.kept)
        return list(dict.fromkeys([*self.groups, *added]))

    def numbered(self, corrections: Corrections) -> Self:
        """With a number for each new class. One that has no box left keeps its number."""
        classes = dict.fromkeys([*self.declared, *self.classes(corrections)])
        return replace(self, declared=tuple(classes))

    def renamed(self, names: Mapping[str, str]) -> Self:
        def new(kind: str) -> str:
            return names.get(kind, kind)

        return replace(
            self,
            groups={new(kind): members for kind, members in self.groups.items()},
            given={key: x.renamed(names) for key, x in self.given.items()},
            declared=tuple(dict.fromkeys(map(new, self.declared))),
        )

    @property
    def boxed_thing(self) -> int:
        """The chosen one's number, or else the first's."""
        return self.thing or 1

    def offered(self) -> list[Dataset]:
        """The `things`, each with its clearest example first."""
        names = {self.key(name): name for name in self.photos}
        examples = [{names[key]: i for key, i in x.items() if key in names} for x in self.things]
        return [
            Dataset([replace(e, instances=(found[e.name],)) for e in self.dataset(found)])
            for found in examples
        ]

    def needs_thing(self, corrections: Corrections) -> bool:
        """Whether nothing says what is meant."""
        return not (self.using or self.by_folder or any(x.kept for x in corrections.values()))

    def learn(self, model: "MaskLocalizer", corrections: Corrections) -> "MaskLocalizer":
        """The model with a concept of each class."""
        kinds = list(self.groups) if self.by_folder else self.classes(corrections)
        turned = any(correction.instead for correction in corrections.values())
        model = model.but(concepts=model.concepts if self.using and not turned else {})
        things = self.offered() if self.needs_thing(corrections) else []
        thing = things[self.boxed_thing - 1] if things else None
        for kind in kinds:
            photos = self.dataset(self.groups.get(kind, self.photos))
            known = [(e, corrections[e.name]) for e in photos if e.name in corrections]
            kept = [(replace(e, instances=c.of_class(kind)), c.finished) for e, c in known]
            wrong = [replace(e, instances=c.against(kind)) for e, c in known]
            model = model.learn(
                photos,
                pins=Dataset([entry for entry, finished in kept if not finished]),
                checked=Dataset([entry for entry, finished in kept if finished]),
                rejected=Dataset(wrong),
                negatives=self.negatives,
                thing=thing or None,
                label=kind,
            )
        return model

    def parts(self) -> list[list[str]]:
        """The photos in which the same classes are looked for."""
        return list(self.groups.values()) if self.by_folder else [list(self.photos)]

    def propose(self, model: "MaskLocalizer", names: Sequence[str]) -> Proposals:
        """For one of the `parts`, or some of it."""
        if self.by_folder:
            kind = next(kind for kind, members in self.groups.items() if names[0] in members)
            model = model.but(concepts={kind: model.concepts[kind]})
        found = model.locate(self.dataset(names), top=_MOST_INSTANCES)
        return {
            entry.name: tuple(replace(i, score=round(i.score or 0, 4)) for i in entry.instances)
            for entry in found.above(min(self.min_score, _LEAST_PROPOSED))
        }

    def settle(self, proposed: Sequence[Instance], correction: Correction) -> tuple[Instance, ...]:
        """The user's boxes first. Then, unless the photo is finished, the model's of other objects."""
        instances = [*correction.kept, *open_proposals(proposed, correction, self.min_score)]
        return tuple(
            replace(i, box=tuple(map(round, i.box)), rank=rank)  # type: ignore[arg-type]
            for rank, i in enumerate(instances, start=1)
        )

    def result(self, proposals: Proposals, corrections: Corrections) -> Result:
        entries = []
        for entry in self.dataset(self.photos):
            correction = corrections.get(entry.name, Correction())
            instances = self.settle(proposals[entry.name], correction)
            entries.append(replace(entry, instances=instances, complete=correction.finished))
        return Result(entries, declared=self.numbered(corrections).declared)

    def training_set(self, model: "MaskLocalizer", result: Result) -> Result:
        """With masks and a split, as far as they were asked for. A photo without labels is in neither."""
        result = model.outline(result) if self.masks else result
        if not self.val:
            return result
        parts = {name: k for k, names in enumerate(self.parts()) for name in names}
        used = list(filter(is_labelled, result))
        in_val = held_out([e.photo for e in used], self.val, [parts[e.name] for e in used])
        splits = {e.name: "val" if x else "train" for e, x in zip(used, in_val, strict=True)}
        return replace(result, entries=[replace(e, split=splits.get(e.name, "")) for e in result])


def open_proposals(
    proposed: Sequence[Instance], correction: Correction, least: float = 0.0
) -> list[Instance]:
    """Those on which the user has not ruled."""
    likely = [i for i in proposed if (i.score or 0) >= least and not correction.finished]
    if not (likely and (correction.kept or correction.rejected)):
        return likely
    boxes, kept, rejected = map(boxes_of, (likely, correction.kept, correction.rejected))
    undecided = distinct(boxes, kept) & (best_iou(boxes, rejected) <= PASCAL_IOU)
    return [i for i, shown in zip(likely, undecided, strict=True) if shown]


def with_names(model: "MaskLocalizer", names: Mapping[str, str]) -> "MaskLocalizer":
    return model.but(concepts={names.get(kind, kind): x for kind, x in model.concepts.items()})


def boxes_of(instances: Sequence[Instance]) -> np.ndarray:
    return np.reshape([i.box for i in instances], (-1, 4))
