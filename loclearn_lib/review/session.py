"""A review of one labelling job: what each photo shows, and what a correction does."""

import operator
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from loclearn_lib.data.annotations import Instance
from loclearn_lib.data.photos import Photo
from loclearn_lib.export.output import MODEL, REVIEW, check_output, write_result
from loclearn_lib.localization.result import Result
from loclearn_lib.metrics import Estimate
from loclearn_lib.review.accuracy import share, tally
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import recover
from loclearn_lib.tool.corrections import Correction, Draw, edit_count
from loclearn_lib.tool.identity import Stamp, is_unchanged
from loclearn_lib.tool.job import Job, open_proposals
from loclearn_lib.tool.memory import Memory
from loclearn_lib.tool.methods import shipped_masks
from loclearn_lib.tool.preparing import check_share
from loclearn_lib.tool.store import Store, claimed

if TYPE_CHECKING:
    from loclearn_lib.masks import MaskLocalizer

_SAMPLE_SIZE = 30  # older draws were of a model that knew less


class Conflict(InputError):
    """A photo was corrected by someone else since it was read."""


class Accuracy(NamedTuple):
    """Of the photos that are not finished, in percent; None where the sample has no box."""

    photos: int
    precision: Estimate | None
    recall: Estimate | None


class Review:
    """The corrections of a `label` output. `Review.open` gives that of a folder.

    Parameters
    ----------
    model, store, out : what `label` left.

    Examples
    --------
    >>> from loclearn_lib import label_photos
    >>> from loclearn_lib.data import load_data
    >>> files = [photo.path for photo in load_data().test_sets[0].photos[:2]]
    >>> _ = label_photos(files, label="fish", out="labels", jobs=1)
    >>> with Review.open("labels") as review:
    ...     name = review.most_doubtful()[0]
    ...     review.correct(name, [Instance("fish", "", (10, 10, 90, 60))], finished=True)
    ...     review.export(["coco"])
    ...     review.boxes(name)[0].source
    'user'
    """

    def __init__(self, model: "MaskLocalizer", store: Store, out: Path | None = None) -> None:
        self.model, self.out, self._store = model, out, store
        self.job: Job = store.read("job")[""]
        self._proposals, self._edits = store.read("proposals"), store.read("edits")
        names = {self.job.key(name): name for name in self.job.photos}
        self._sample = {names[key]: x for key, x in store.read("sample").items() if key in names}
        self._corrections = self.job.by_name(self.job.given) | self.job.by_name(self._edits)
        self.numbers: dict[str, int] = store.read("numbers")
        self._learned = self.numbers.get("learned", 0)  # by the model on disk
        self._batches = deque(names for part in self.job.parts() for names in model.batches(part))
        self.revision, self._revisions = 1, dict.fromkeys(self.job.photos, 1)
        self._doubts: dict[str, tuple[int, float]] = {}  # with the revision that each is of
        self._lock, self._held = RLock(), ExitStack()

    @classmethod
    def open(cls, out: Path | str) -> Self:
        """No other `label` or `review` may use the folder until this one is closed."""
        out = Path(out)
        refusal = InputError(f"{out} is not an output of `loclearn label`: run that first")
        recover(out)
        if (out / MODEL).is_file() and not (out / REVIEW).is_file():
            raise InputError(f"{out} has no {REVIEW}: run `loclearn label` into it again")
        if not all((out / name).is_file() for name in (REVIEW, MODEL)):
            raise refusal
        with ExitStack() as held:
            store = held.enter_context(claimed(out))
            if not (job := store.read("job").get("")):
                raise refusal
            for name, path in job.photos.items():
                _require_unchanged(path, job.stamps[name])
            for path in job.negatives:
                _require_unchanged(path)
            memory = Memory.read(out, store, job.photos)  # which may know more than the store
            if memory.edits != store.read("edits") or memory.job.declared != job.declared:
                store.write(
                    job={"": replace(job, declared=memory.job.declared)}, edits=memory.edits
                )
            review = cls(shipped_masks(out / MODEL), store, out)
            review._held = held.pop_all()
        return review

    def close(self) -> None:
        with self._lock:
            self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        finished = sum(correction.finished for correction in self._corrections.values())
        return f"Review({finished:,} of {len(self.job.photos):,} photos finished)"

    @property
    def classes(self) -> list[str]:
        return self.job.classes(self._corrections)

    @property
    def edit_count(self) -> int:
        return edit_count(self._edits)

    @property
    def stale(self) -> bool:
        """Whether there are corrections that the other photos have not yet gained from."""
        return self._learned != self.edit_count

    @property
    def unwritten(self) -> bool:
        """Whether there are corrections that `boxes.csv` and the label files lack."""
        return self.numbers.get("written", 0) != self.edit_count

    def correction(self, name: str) -> Correction:
        if name not in self.job.photos:
            raise InputError(f"{name!r} is not among the photos, such as {min(self.job.photos)!r}")
        return self._corrections.get(name, Correction())

    def boxes(self, name: str) -> tuple[Instance, ...]:
        """What a photo shows now: the user's boxes, and then the model's."""
        return self.job.settle(self._proposals.get(name, ()), self.correction(name))

    def doubt(self, name: str) -> float:
        """The mistakes that the scores expect in a photo, and one more if it has no box at all."""
        correction, revision = self.correction(name), self._revisions[name]
        if correction.finished:
            return 0.0
        if self._doubts.get(name, (0, 0))[0] != revision:  # each poll of the page asks for all
            proposed = open_proposals(self._proposals[name], self.correction(name))
            scores = np.array([i.score for i in proposed])
            mistakes = np.where(scores >= self.job.min_score, 1 - scores, scores).sum()
            self._doubts[name] = revision, float(mistakes + (not self.boxes(name)))
        return self._doubts[name][1]

    def unfinished(self) -> list[str]:
        return [name for name in self.job.photos if not self.correction(name).finished]

    def most_doubtful(self) -> list[str]:
        return sorted(self.unfinished(), key=self.doubt, reverse=True)

    def changed_since(self, revision: int) -> list[str]:
        return [name for name, last in self._revisions.items() if last > revision]

    def correct(
        self,
        name: str,
        kept: Sequence[Instance],
        rejected: Sequence[Instance] = (),
        *,
        finished: bool = False,
        instead: bool = False,
        version: int | None = None,
    ) -> None:
        """Replace what the user has said of a photo. It is on disk when this returns.

        Parameters
        ----------
        name, kept, rejected : the photo, the boxes that are right, and the model's that are wrong.
        finished : whether it has no other objects.
        instead : whether the wrong thing was boxed throughout. Earlier draws for the sample, and the
            examples of a model from `--using`, then count no more.
        version : of the `correction` that this one was made from; a later one raises `Conflict`.
        """
        with self._lock:
            old, new = self.correction(name), Correction((*kept,), (*rejected,), finished, instead)
            _require_unchanged(self.job.photos[name], self.job.stamps[name])
            new = new.tidied(Photo(self.job.photos[name]), self.classes)
            if replace(new, version=old.version) == old:  # such as a request that was sent twice
                return
            if version not in (None, old.version):
                raise Conflict(f"{name} was changed elsewhere")
            edit, key = replace(new, version=old.version + 1), self.job.key(name)
            self._store.write(edits={key: edit})
            self._edits, self._corrections = (
                self._edits | {key: edit},
                self._corrections | {name: edit},
            )
            self._touch([name])

    def learn(self) -> None:
        """Bring the model's boxes up to date with the corrections."""
        for _ in self.learning():
            pass

    def learning(self, call: Callable = operator.call) -> Iterator[float]:
        """The same in steps, with the share that is done. `call` runs a function, here or elsewhere.

        If it is broken off, the next one starts with the photos that it did not reach.
        """
        with self._lock:
            count, corrections = self.edit_count, self._corrections
        if count == self._learned:
            return
        self.model = call(self.job.learn, self.model, corrections)
        for done in range(1, len(self._batches) + 1):
            found = call(self.job.propose, self.model, self._batches[0])
            with self._lock:
                self._store.write(proposals=found)
                self._proposals = self._proposals | found
                self._touch(found)
            self._batches.rotate(-1)
            self._learned = count if done == len(self._batches) else self._learned
            yield done / len(self._batches)

    def draw(self, rng: np.random.Generator | None = None) -> str | None:
        """A random photo for the sample. It stays the same until it is finished, so none is shirked."""
        with self._lock:
            left = self.unfinished()
            if waiting := self._drawn().keys() & set(left):
                return min(waiting)
            if not left:
                return None
            name = left[np.random.default_rng(rng).integers(len(left))]
            drawn = Draw(self._turned(), self.boxes(name), self.doubt(name))
            self._store.write(sample={self.job.key(name): drawn})
            self._sample = {n: x for n, x in self._sample.items() if n != name} | {name: drawn}
            return name

    def accuracy(self) -> Accuracy:
        """Each sampled photo's boxes when it was drawn, against those that the user finished it with.

        The doubtful photos get finished first, so a draw that was worse than all the rest is not of them.
        """
        drawn = self._drawn(
            max(map(self.doubt, self.unfinished()), default=0) if self._sample else 0
        )
        checked = ((shown, self.correction(name)) for name, shown in drawn.items())
        counts = [tally(shown, c.kept) for shown, c in checked if c.finished][-_SAMPLE_SIZE:]
        right, boxes, objects = np.reshape(counts, (-1, 3)).T
        return Accuracy(len(counts), share(right, boxes), share(right, objects))

    def result(self) -> Result:
        """Every photo with the boxes that it shows now."""
        return self.job.result(self._proposals, self._corrections)

    def export(
        self,
        formats: Collection[str] | None = None,
        masks: bool = False,
        val: float = 0.0,
        call: Callable = operator.call,
    ) -> None:
        """Write the folder anew, as `label` would, with the boxes that the photos show now.

        With no `formats`, it keeps those of the last export, with its masks and its split.
        """
        assert self.out is not None
        if formats is None:
            formats, masks, val = self.job.formats, masks or self.job.masks, val or self.job.val
        check_share(val)
        check_output(self.out, formats, with_model=True)
        for name, path in self.job.photos.items():
            _require_unchanged(path, self.job.stamps[name])
        with self._lock:
            job = replace(self.job, formats=tuple(sorted(formats)), masks=masks, val=val)
            job, result = job.numbered(self._corrections), self.result()
            remembered = Memory(job, self._edits).as_json(self.out)
            count, learned = self.edit_count, self._learned
        result = call(job.training_set, self.model, result)
        write_result(self.out, result, formats, (), self.model, polygons=masks, job=remembered)
        with self._lock:
            self._store.write(job={"": job})
            self.job = job
            self.remember(written=count, learned=learned)

    def remember(self, **numbers: int) -> None:
        with self._lock:
            self._store.write(numbers=numbers)
            self.numbers = self.numbers | numbers

    def _drawn(self, most_doubt: float = np.inf) -> dict[str, tuple[Instance, ...]]:
        now, records = self._turned(), self._sample.items()
        return {
            n: shown for n, (then, shown, doubt) in records if then == now and doubt <= most_doubt
        }

    def _turned(self) -> tuple[str, ...]:
        names = (name for name, correction in self._corrections.items() if correction.instead)
        return tuple(sorted(self.job.stamps[name][0] for name in names))

    def _touch(self, names: Collection[str]) -> None:
        self._revisions = self._revisions | dict.fromkeys(names, self.revision + 1)
        self.revision += 1


def _require_unchanged(path: Path, then: Stamp | None = None) -> None:
    """Boxes that were found in one photo must not be shown on another that has taken its name."""
    if not (is_unchanged(path, then) if then else path.is_file()):
        cause = "has changed" if path.is_file() else "is gone"
        raise InputError(f"{path} {cause}: run `label` again, with the same --out")
