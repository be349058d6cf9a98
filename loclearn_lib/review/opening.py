"""What a folder must be like for a review."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from loclearn_lib.export.output import MODEL, REVIEW
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import recover
from loclearn_lib.tool.identity import Stamp, is_unchanged
from loclearn_lib.tool.job import Job
from loclearn_lib.tool.memory import Memory
from loclearn_lib.tool.store import Store, claimed


def opened_store(out: Path, held: ExitStack) -> Store:
    """With all that `loclearn.json` knows. The folder is claimed for as long as `held` is open."""
    refusal = InputError(f"{out} is not an output of `loclearn label`: run that first")
    recover(out)
    if (out / MODEL).is_file() and not (out / REVIEW).is_file():
        raise InputError(f"{out} has no {REVIEW}: run `loclearn label` into it again")
    if not all((out / name).is_file() for name in (REVIEW, MODEL)):
        raise refusal
    store = held.enter_context(claimed(out))
    if not (job := store.read("job").get("")):
        raise refusal
    require_photos(job)
    for path in job.negatives:
        require_unchanged(path)
    memory = Memory.read(out, store, job.photos)
    if memory.edits != store.read("edits") or memory.job.declared != job.declared:
        store.write(job={"": replace(job, declared=memory.job.declared)}, edits=memory.edits)
    return store


def require_photos(job: Job) -> None:
    for name, path in job.photos.items():
        require_unchanged(path, job.stamps[name])


def require_unchanged(path: Path, then: Stamp | None = None) -> None:
    """Boxes that were found in one photo must not be shown on another that has taken its name."""
    if not (is_unchanged(path, then) if then else path.is_file()):
        cause = "has changed" if path.is_file() else "is gone"
        raise InputError(f"{path} {cause}: run `label` again, with the same --out")
