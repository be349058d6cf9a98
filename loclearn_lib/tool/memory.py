"""What an output folder remembers: its job, and the user's corrections.

`review.sqlite` has each correction as soon as it is made. `loclearn.json` has the job and the
corrections as they were last written out, so that the folder can do without the other file.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os.path import realpath
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from loclearn_lib.data.annotations import UNNAMED, class_name
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.folders import MANIFEST
from loclearn_lib.export.manifest import Manifest
from loclearn_lib.export.output import MODEL, write_result
from loclearn_lib.export.things import Things
from loclearn_lib.localization.localizer import Localizer
from loclearn_lib.runtime.errors import InputError, Note
from loclearn_lib.tool.corrections import Correction, Corrections, Draw, renamed
from loclearn_lib.tool.identity import Stamp, absolute, followed, relative
from loclearn_lib.tool.job import MIN_SCORE, Job
from loclearn_lib.tool.store import Store
from loclearn_lib.tool.upgrading import job_as_written, users_rows


@dataclass(frozen=True)
class Memory:
    """Edits and draws are by their photo's `key`."""

    job: Job = field(default_factory=Job)
    edits: dict[str, Correction] = field(default_factory=dict)
    sample: dict[str, Draw] = field(default_factory=dict)

    @classmethod
    def read(cls, out: Path, store: Store | None, photos: Mapping[str, Path]) -> Self:
        manifest = Manifest.read(out)
        try:
            written = TypeAdapter(cls).validate_python(manifest.job)
        except ValidationError:
            raise InputError(f"{out / MANIFEST} is damaged: name another --out") from None
        store = store or Store()
        stored, edits = store.read("job").get(""), store.read("edits")
        for key, edit in written.edits.items():
            if key not in edits or edits[key].version < edit.version:
                edits[key] = edit
        if manifest.job:
            job = written.job.with_paths(lambda path: absolute(path, out))
            if stored:  # which has what a review chose since
                job = replace(
                    job.renamed(stored.renames), thing=stored.thing, renames=stored.renames
                )
        elif manifest.entries:
            shown = job_as_written(out, manifest)
            job = replace(stored, declared=shown.declared) if stored else shown
            known = {key.partition(" ")[2] for key in (*edits, *job.given)}
            found = users_rows(out, manifest, known, photos)
            if MODEL in manifest.entries:
                edits |= found
            else:
                job = replace(job, given=found)
        else:
            job = stored or Job()
        return cls(job, edits, store.read("sample"))

    def write(
        self, out: Path, result: Dataset, model: Localizer, notes: Sequence[str] = ()
    ) -> None:
        """The folder of a `label` run."""
        job = self.job
        write_result(
            out,
            result,
            job.formats,
            notes,
            model,
            polygons=job.masks,
            job=self.as_json(out),
            things=Things(job.offered(), job.boxed_thing),
        )

    def as_json(self, out: Path) -> dict[str, Any]:
        """For `loclearn.json`, without the lists of photos."""
        job = replace(self.job, photos={}, stamps={}, groups={kind: [] for kind in self.job.groups})
        brief = Memory(job.with_paths(lambda path: relative(path, out)), self.edits)
        return TypeAdapter(Memory).dump_python(brief, mode="json", exclude_defaults=True)

    def followed(self, stamps: Mapping[str, Stamp]) -> Self:
        """For the photos as they are named now."""
        things = tuple(followed(thing, stamps) for thing in self.job.things)
        job = replace(self.job, given=followed(self.job.given, stamps), things=things)
        edits, sample = followed(self.edits, stamps), followed(self.sample, stamps)
        return replace(self, job=job, edits=edits, sample=sample)

    def renamed(self, old: str, new: str) -> Self:
        others = {i.label for edit in self.edits.values() for i in edit.kept} - {old}
        if class_name(new) in map(class_name, others):
            raise InputError(f"the review has boxes of both {old!r} and {new!r}: leave out --class")
        names = {old: new}
        edits = {key: edit.renamed(names) for key, edit in self.edits.items()}
        sample = {key: x._replace(shown=renamed(x.shown, names)) for key, x in self.sample.items()}
        return replace(self, job=self.job.renamed(names), edits=edits, sample=sample)


def without_negatives(
    named: dict[str, Path], earlier: Job, note: Note
) -> tuple[dict[str, Path], dict[str, Path]]:
    """The photos, and the earlier run's negatives, whose folder may lie among them."""
    others = {str(path): path for path in earlier.negatives if path.is_file()}
    if gone := len(earlier.negatives) - len(others):
        note(f"{gone:,} of the last run's negatives are gone: give --negatives again.")
    files = set(map(realpath, others.values()))
    if not (named := {name: path for name, path in named.items() if realpath(path) not in files}):
        raise InputError(
            "all the photos were negatives in the last run: give --fresh to forget that"
        )
    return named, others


def note_kept(earlier: Job, job: Job, note: Note) -> None:
    """Name what a rerun has in common with the last run, so that nothing is carried over unseen."""
    kept = [given for key, given in job.given.items() if earlier.given.get(key) == given]
    flags = {
        f"--class {next(iter(job.groups))}": earlier.groups.keys() == job.groups.keys() != {UNNAMED}
        and not (job.by_folder or job.using),
        "--classes-from-folders": earlier.by_folder and job.by_folder,
        "--pin": any(not given.finished for given in kept),
        "--checked": any(given.finished for given in kept),
        "--negatives": job.negatives and earlier.negatives == job.negatives,
        f"--thing {job.thing}": job.things and earlier.thing == job.thing > 0,
        "--using": earlier.using,
        f"--min-score {job.min_score:g}": earlier.min_score == job.min_score != MIN_SCORE,
        f"--format {','.join(job.formats)}": job.formats and earlier.formats == job.formats,
        "--masks": earlier.masks and job.masks,
        f"--val {job.val:.3g}": job.val and earlier.val == job.val,
    }
    if same := [flag for flag, is_kept in flags.items() if is_kept]:
        note(f"As in the last run: {', '.join(same)}. --fresh forgets them.")


def note_unused(job: Job, edits: Corrections, note: Note) -> None:
    if valid := job.by_name(edits):
        text = f"Kept the review's corrections in {len(valid):,} of the photos."
        if both := len(valid.keys() & job.by_name(job.given).keys()):
            text += f" In {both:,} of them they overrule --pin or --checked."
        note(text)
    if unused := {*edits, *job.given} - set(map(job.key, job.photos)):
        note(
            "Your boxes of photos that are gone or changed are kept, and not used:"
            f" {len(unused):,}, such as {min(key.partition(' ')[2] for key in unused)}."
        )
