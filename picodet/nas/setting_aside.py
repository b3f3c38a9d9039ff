"""The training pictures that a search chooses with."""

from dataclasses import replace

import numpy as np

from ppcommon.runtime.media.frame_names import frame_of, video_of
from ppcommon.runtime.origin import unpacked
from ppcommon.training.job import Job
from ppcommon.weights.checkpoint import Checkpoint

_SHARE, _MOST = 0.2, 500


def with_choosing_pictures(job: Job, seed: int, teacher: Checkpoint | None = None) -> Job:
    """The same job on a part of its training pictures, and scored on the rest of them.

    Those that the starting model and the teacher have not seen go first. Copies go together, and
    so do a video's frames, in their order.
    """
    models = [each for each in (job.start, teacher) if each]
    seen = set().union(*(unpacked(each.card.origin.trained_on) for each in models))
    samples, places = job.training.samples, dict[str, int]()
    digests = job.digests.of(samples)
    for index in np.random.default_rng(seed).permutation(len(samples)).tolist():
        places.setdefault(video_of(samples[index].path) or digests[index], len(places))

    def rank(index: int) -> tuple[bool, int, int]:
        path, digest = samples[index].path, digests[index]
        return digest in seen, places[video_of(path) or digest], frame_of(path) or 0

    ranked = [samples[index] for index in sorted(range(len(samples)), key=rank)]
    training, choosing = job.training.cut(ranked, min(_MOST, round(_SHARE * len(samples))))
    return replace(job, training=training, validation=replace(choosing, name="choosing"))


def has_seen(model: Checkpoint, job: Job, choosing: bool) -> bool:
    """Whether it has trained on most of the job's training pictures, or of those set aside."""
    origin = model.card.origin
    pictures = set(job.digests.of((job.validation if choosing else job.training).samples))
    seen = len(pictures & unpacked(origin.trained_on))
    return 2 * seen > len(pictures) or (seen > 0 and origin.record == "sample")
