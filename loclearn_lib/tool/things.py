"""A job without pins: what its photos share, and which of those things is labelled."""

from dataclasses import replace
from typing import TYPE_CHECKING

from loclearn_lib.data.blank import is_blank
from loclearn_lib.runtime.errors import InputError, Note
from loclearn_lib.tool.corrections import Corrections
from loclearn_lib.tool.job import Job

if TYPE_CHECKING:
    from loclearn_lib.masks import MaskLocalizer


def with_things(
    job: Job, model: "MaskLocalizer", corrections: Corrections, chosen: int | None, note: Note
) -> Job:
    """A number means what it meant in the last run's `things.csv`, even if photos were added since."""
    if not job.needs_thing(corrections):
        if chosen:
            raise InputError(
                "--thing is for a run in which nothing else says what is meant: without your own"
                " boxes, --using and --classes-from-folders"
            )
        return replace(job, things=(), thing=0)
    job = replace(job, thing=chosen or job.thing)
    if not (job.thing and job.things):
        unfinished = [n for n in job.photos if n not in corrections or not corrections[n].finished]
        found = model.things(job.dataset(unfinished)) if unfinished else []
        found = [thing for thing in found if not is_blank(thing[0].photo)]
        job = replace(
            job, things=tuple({job.key(e.name): e.instances[0] for e in x} for x in found)
        )
    if job.thing > len(job.things):
        raise InputError(f"there is no thing {job.thing}: these photos share {len(job.things)}")
    if job.thing and not job.offered()[job.thing - 1]:
        raise InputError(f"the photos that showed thing {job.thing} are gone: give --fresh")
    if len(job.things) > 1 and not job.thing:
        note(
            f"These photos share {len(job.things)} things, and the first was boxed. The top of"
            " index.html shows them; --thing N boxes another."
        )
    return job
