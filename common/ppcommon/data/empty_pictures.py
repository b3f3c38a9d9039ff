"""`--backgrounds`: a folder of pictures that have nothing to find in them."""

from pathlib import Path

import numpy as np

from ppcommon.data.dataset import OBJECT, Sample
from ppcommon.data.digests import Digests
from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.runtime.media.sources import expand, report_files
from ppcommon.runtime.media.video import is_video
from ppcommon.threads import cores, map_ahead


def read_empty_pictures(folder: PathLike, labelled: list[Sample], digests: Digests) -> list[Sample]:
    """Those that can be decoded, and are no copy of a `labelled` picture that has objects."""
    if not Path(folder).is_dir():
        raise UserError(f"{folder}: no such folder. --backgrounds takes a folder of pictures.")
    files = expand([folder])
    read = list(map_ahead(_sample, files, cores(), 64))
    unread = [file for file, sample in zip(files, read, strict=True) if sample is None]
    report_files("Skipped", unread, "a background is a picture that can be decoded")
    samples = [sample for sample in read if sample]
    occupied = set(digests.of([sample for sample in labelled if len(sample.objects)]))
    copies = {s for s, each in zip(samples, digests.of(samples), strict=True) if each in occupied}
    report_files("Skipped", sorted(s.path for s in copies), "the data has objects labelled there")
    if len(copies) == len(samples):
        raise UserError(f"{folder} has no pictures that can be backgrounds.")
    return [sample for sample in samples if sample not in copies]


def _sample(path: str) -> Sample | None:
    if is_video(path):
        return None
    try:
        return Sample(path, read_picture(path, (1, 1))[1], np.zeros(0, OBJECT), path)
    except UserError:
        return None
