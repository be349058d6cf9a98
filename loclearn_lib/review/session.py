"""A review of one labelling job: what each photo shows, and what a correction does."""

import operator
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from loclearn_lib.data.annotations import Instance, class_name
from loclearn_lib.data.photos import Photo
from loclearn_lib.export.output import MODEL, check_output
from loclearn_lib.localization.result import Result
from loclearn_lib.review.accuracy import Accuracy, Forecast, estimate, tally
from loclearn_lib.review.opening import opened_store, require_photos, require_unchanged
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.tool.corrections import Correction, Draw, edit_count, renamed, withdrawn
from loclearn_lib.tool.job import Job, open_proposals, with_names
from loclearn_lib.tool.memory import Memory
from loclearn_lib.tool.methods import shipped_masks
from loclearn_lib.tool.preparing import check_class, check_share
from loclearn_lib.tool.store import Store

if TYPE_CHECKING:
    from loclearn_lib.masks import MaskLocalizer

_RANDOM_EVERY = 4  # the scores cannot tell of the mistakes that the model is sure of


class Conflict(InputError):
    """A photo was corrected by someone else since it was read."""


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
    ...     _ = review.export(["coco"])
    ...     review.boxes(name)[0].source
    'user'
    """

    def __init__(self, model: "MaskLocalizer", store: Store, out: Path | None = None) -> None:
        self.model, self.out, self._store = model, out, store
        self._read()
        self._learned = self.numbers.get("learned", 0)  # by the model on disk
        self._batches = deque(names for part in self.job.parts() for names in model.batches(part))
        self.revision, self._revisions = 1, dict.fromkeys(self.job.photos, 1)
        self._outlooks: dict[str, tuple[int, float, Forecast]] = {}  # each with its revision
        self._lock, self._held = RLock(), ExitStack()

    def _read(self) -> None:
        self.job: Job = self._store.read("job")[""]
        self._proposals, self._edits = self._store.read("proposals"), self._store.read("edits")
        names = {self.job.key(name): name for name in self.job.photos}
        self._sample = {names[k]: x for k, x in self._store.read("sample").items() if k in names}
        self._corrections = self.job.by_name(self.job.given) | self.job.by_name(self._edits)
        self.numbers: dict[str, int] = self._store.read("numbers")

    @classmethod
    def open(cls, out: Path | str) -> Self:
        """No other `label` or `review` may use the folder until this one is closed."""
        with ExitStack() as held:
            store = opened_store(out := Path(out), held)
            model = with_names(shipped_masks(out / MODEL), store.read("job")[""].renames)
            review = cls(model, store, out)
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
        return edit_count(self._edits) + self.numbers.get("choices", 0)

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
        """The mistakes that the scores expect in a photo, and half a one more if it has no box at all."""
        return 0.0 if self.correction(name).finished else self._outlook(name)[0]

    def _forecast(self, name: str) -> Forecast:
        return self._outlook(name)[1]

    def _outlook(self, name: str) -> tuple[float, Forecast]:
        revision = self._revisions[name]
        if self._outlooks.get(name, (0,))[0] != revision:  # each poll of the page asks for all
            proposed = open_proposals(self._proposals[name], self.correction(name))
            scores, shown = np.array([i.score for i in proposed]), self.boxes(name)
            mistakes = np.where(scores >= self.job.min_score, 1 - scores, scores).sum()
            doubt = float(mistakes + 0.5 * (not shown))
            self._outlooks[name] = revision, doubt, Forecast.of(shown, doubt)
        return self._outlooks[name][1:]

    def unfinished(self) -> list[str]:
        return [name for name in self.job.photos if not self.correction(name).finished]

    def most_doubtful(self) -> list[str]:
        return sorted(self.unfinished(), key=self.doubt, reverse=True)

    def draw(self) -> str | None:
        """A random unfinished photo. It stays the same until it is finished, so none is shirked."""
        return min(self.unfinished(), key=lambda name: self.job.stamps[name][0], default=None)

    def queue(self, count: int) -> list[str]:
        """The photos to check next: the most doubtful, and now and then a random one."""
        doubtful, order = self.most_doubtful(), []
        random = sorted(doubtful, key=lambda name: self.job.stamps[name][0])
        finished = len(self.job.photos) - len(doubtful)
        for turn in range(finished + 1, finished + 1 + min(count, len(doubtful))):
            names = doubtful if turn % _RANDOM_EVERY else random
            order.append(next(name for name in names if name not in order))
        return order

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
        instead : whether the wrong thing was boxed throughout. Earlier checks for `accuracy`, and the
            examples of a model from `--using`, then count no more.
        version : of the `correction` that this one was made from; a later one raises `Conflict`.
        """
        with self._lock:
            old, new = self.correction(name), Correction((*kept,), (*rejected,), finished, instead)
            require_unchanged(self.job.photos[name], self.job.stamps[name])
            new = new.tidied(Photo(self.job.photos[name]), self.classes)
            if replace(new, version=old.version) == old:  # such as a request that was sent twice
                return
            if version not in (None, old.version):
                raise Conflict(f"{name} was changed elsewhere")
            edit, key = replace(new, version=old.version + 1), self.job.key(name)
            before = Draw(self._turned(), self.boxes(name), self.doubt(name))
            first = {} if name in self._sample or old.finished else {name: before}
            self._store.write(edits={key: edit}, sample={key: before} if first else {})
            self._sample = self._sample | first
            self._edits, self._corrections = (
                self._edits | {key: edit},
                self._corrections | {name: edit},
            )
            self._touch([name])

    def choose(self, thing: int) -> None:
        """Box another of the things that the photos share, by its number in `things.csv`."""
        with self._lock:
            if not (self.job.needs_thing(self._corrections) and 1 <= thing <= len(self.job.things)):
                raise InputError(f"there is no thing {thing} to choose")
            job = replace(self.job, thing=thing)
            if thing == self.job.boxed_thing:
                self._renew(job)
            else:
                self._renew(
                    job, proposals=dict.fromkeys(job.photos, ()), edits=withdrawn(self._edits)
                )

    def rename(self, old: str, new: str) -> None:
        """Give a class another name, in every photo."""
        check_class(new)
        with self._lock:
            if self.job.by_folder and old in self.job.groups:
                raise InputError(f"{old!r} is the name of a folder: rename that, and run `label`")
            others = {*self.classes, *self.job.declared} - {old}
            if old not in self.classes or class_name(new) in map(class_name, others):
                raise InputError(f"there must be a class {old!r}, and none called {new!r}")
            names = {old: new}
            memory = Memory(self.job, self._edits, self._store.read("sample")).renamed(old, new)
            pending = {then: names.get(now, now) for then, now in self.job.renames.items()}
            self._renew(
                replace(memory.job, renames=names | pending),
                proposals={name: renamed(shown, names) for name, shown in self._proposals.items()},
                edits={key: replace(x, version=x.version + 1) for key, x in memory.edits.items()},
                sample=memory.sample,
            )
            self.model = with_names(self.model, names)

    def _renew(self, job: Job, **records: Mapping[str, Any]) -> None:
        """After a choice for the whole folder. One that changes any `records` counts as an edit."""
        choices = self.numbers.get("choices", 0) + any(records.values())
        self._store.write(job={"": job}, numbers={"choices": choices}, **records)
        self._read()
        self._touch(job.photos)

    def learn(self) -> None:
        """Bring the model's boxes up to date with the corrections."""
        for _ in self.learning():
            pass

    def learning(self, call: Callable = operator.call) -> Iterator[float]:
        """The same in steps, with the share that is done. `call` runs a function, here or elsewhere.

        If it is broken off, the next one starts with the photos that it did not reach.
        """
        with self._lock:
            count, corrections, job = self.edit_count, self._corrections, self.job
        if count == self._learned:
            return
        model = call(job.learn, self.model, corrections)
        for done in range(1, len(self._batches) + 1):
            found = call(job.propose, model, self._batches[0])
            with self._lock:
                if (job.renames, job.thing) != (self.job.renames, self.job.thing):
                    return  # the boxes are of a name or a thing that is gone
                self.model = model
                self._store.write(proposals=found)
                self._proposals = self._proposals | found
                self._touch(found)
            self._batches.rotate(-1)
            self._learned = count if done == len(self._batches) else self._learned
            yield done / len(self._batches)

    def accuracy(self, whole: bool = False) -> Accuracy:
        """Of the unfinished photos' boxes; or with `whole`, of all that an export would hold."""
        now, rest = self._turned(), self.unfinished()
        checks = [
            (then, self.correction(name).kept)
            for name, then in self._sample.items()
            if then.turned == now and self.correction(name).finished
        ]
        return estimate(
            [Forecast.of(then.shown, then.doubt) for then, _ in checks],
            [tally(then.shown, kept) for then, kept in checks],
            [self._forecast(name) for name in rest],
            whole * sum(len(x.kept) for x in self._corrections.values() if x.finished),
        )

    def result(self) -> Result:
        """Every photo with the boxes that it shows now."""
        return self.job.result(self._proposals, self._corrections)

    def export(
        self,
        formats: Collection[str] | None = None,
        masks: bool = False,
        val: float = 0.0,
        call: Callable = operator.call,
    ) -> Result:
        """Write the folder anew, as `label` would, with the boxes that the photos show now.

        With no `formats`, it keeps those of the last export, with its masks and its split.
        """
        assert self.out is not None
        if formats is None:
            formats, masks, val = self.job.formats, masks or self.job.masks, val or self.job.val
        check_share(val)
        check_output(self.out, formats, with_model=True)
        require_photos(self.job)
        with self._lock:
            job = replace(
                self.job, formats=tuple(sorted(formats)), masks=masks, val=val, renames={}
            )
            job, result, model = job.numbered(self._corrections), self.result(), self.model
            job = job if job.needs_thing(self._corrections) else replace(job, things=())
            memory, count, learned = Memory(job, self._edits), self.edit_count, self._learned
        result = call(job.training_set, model, result)
        memory.write(self.out, result, model)
        with self._lock:
            self._store.write(job={"": job})
            self.job = job
            self.remember(written=count, learned=learned)
        return result

    def remember(self, **numbers: int) -> None:
        with self._lock:
            self._store.write(numbers=numbers)
            self.numbers = self.numbers | numbers

    def _turned(self) -> tuple[str, ...]:
        names = (name for name, correction in self._corrections.items() if correction.instead)
        thing = [str(self.job.thing)] if self.job.thing > 1 else []
        return (*sorted(self.job.stamps[name][0] for name in names), *thing)

    def _touch(self, names: Collection[str]) -> None:
        self._revisions = self._revisions | dict.fromkeys(names, self.revision + 1)
        self.revision += 1
