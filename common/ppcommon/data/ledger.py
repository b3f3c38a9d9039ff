"""Accounting for the files that no reader used. Each is a problem, or is passed over."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from ppcommon.data.class_lists import is_class_list
from ppcommon.data.dataset import Problem
from ppcommon.data.formats import FORMATS
from ppcommon.data.formats.coco import OTHER_TASKS
from ppcommon.data.listing import Listing, folder_of, is_below
from ppcommon.data.naming import PICTURE_SUFFIXES, folded, stem_of, suffix_of
from ppcommon.errors import UserError
from ppcommon.runtime.media import walking
from ppcommon.runtime.media.pictures import UNREAD_FORMATS
from ppcommon.systems import as_typed

NOT_UNDERSTOOD = "not understood"
_ARCHIVE = "archive"

_NOTES = re.compile(
    r"(read.?me|licen[cs]e|copying|notice|notes?|citation|change(log|s)|authors|credits|requirements)"
    r"(?![a-z]).*|least-sure(-\d+)?\.csv|.*\.(md|rst|pdf|html?|docx?|rtf|bib|url)",
    re.IGNORECASE,
)
LABEL_SUFFIXES = {
    *(suffix for format_ in FORMATS.values() for suffix in format_.suffixes),
    *(".jsonl", ".ndjson", ".geojson", ".manifest", ".odgt", ".xls", ".xlsx", ".ods", ".parquet"),
    *(".mat", ".pkl", ".h5", ".tfrecord", ".tfrecords", ".record", ".list"),
}
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar")
_SIDECAR_SUFFIXES = (".xmp", ".aae", ".mov", ".mp4", ".npy")  # of cameras and of caches
_OTHER_TASKS = re.compile(r"segmentation(class|object)|^(masks?|calib|panoptic.*)$", re.IGNORECASE)


def refuse_archive(given: Path) -> None:
    if given.suffix.lower() in _ARCHIVE_SUFFIXES and given.is_file():
        raise UserError(f"{given} is an archive. Unpack it, and give the folder.")


def has_pre_labels(folder: str) -> bool:
    """Whether `predict --labels` wrote into this folder of ours."""
    return (Path(folder) / "labels").is_dir() or any(Path(folder).glob("labels*.json"))


def account(listing: Listing) -> tuple[list[Problem], list[Problem]]:
    """The problems, and what was passed over."""
    if not listing.whole:
        return [], []
    problems, passed_over = [], [Problem(walking.OUR_OUTPUT, file, "") for file in listing.drawn]
    for path, reason in listing.skipped.items():
        if reason == walking.OUR_OUTPUT and has_pre_labels(path):
            command = f"{as_typed(path)} --images {as_typed(str(listing.root))}"
            detail = f"the data set has labels of its own. To read these instead, give {command}"
            problems.append(Problem("pre-labels not used", path, detail))
        elif reason in (walking.HIDDEN, walking.OUR_OUTPUT):
            passed_over.append(Problem(reason, path, ""))
        else:
            problems.append(Problem("not read", path, reason))
    unused = [file for file in listing.files if file not in listing.used]
    # Of the pictures outside the data set's folder, those that lie among the used ones.
    if outside := [each for each in listing.pictures if not is_below(each, str(listing.root))]:
        folders, known = set(map(folder_of, listing.used)), listing.used.union(unused)
        unused += [each for each in outside if each not in known and folder_of(each) in folders]
    used_stems = {file.rpartition(".")[0] for file in listing.used} if unused else set()
    used_folders = set(map(folder_of, listing.used)) if unused else set()
    for file in unused:
        kind, detail = _kind_of(file, listing, used_stems, used_folders)
        (problems if detail else passed_over).append(Problem(kind, file, detail))
    return problems, passed_over


def _kind_of(
    file: str, listing: Listing, used_stems: set[str], used_folders: set[str]
) -> tuple[str, str]:
    """Only a problem has a detail."""
    suffix, name = suffix_of(file), file.rpartition(os.sep)[2]
    folders = listing.folders(folder_of(file))
    # A folder called `mask` that is in use holds faces.
    for_other_task = folder_of(file) not in used_folders and any(map(_OTHER_TASKS.search, folders))
    if name.startswith(OTHER_TASKS) or for_other_task:
        return "labels for other tasks", ""
    if suffix in UNREAD_FORMATS and file.rpartition(".")[0] in used_stems:
        return "originals of converted pictures", ""
    if suffix in PICTURE_SUFFIXES:
        if listing.images and not is_below(file, str(listing.images)):
            return "pictures outside --images", ""
        if folded(stem_of(file)) in listing.copied_stems and not listing.is_our_copy(file):
            return "originals of pre-labelled pictures", ""
        return "no labels", "left out"
    if _NOTES.fullmatch(name):
        return "notes and licences", ""
    if suffix in _ARCHIVE_SUFFIXES:
        return _ARCHIVE, "not looked into. Unpack it if it holds data"
    if is_class_list(file) or any(folder.lower() == "imagesets" for folder in folders):
        return "lists that are not needed", ""
    beside_picture = folded(stem_of(file)) in listing.by_stem and suffix not in _SIDECAR_SUFFIXES
    if suffix in LABEL_SUFFIXES or beside_picture:
        return NOT_UNDERSTOOD, "if it holds labels, they are not used"
    return "other files", ""


def refuse_lost_split(unused: list[Problem], splits: Collection[str], listing: Listing) -> None:
    """Without `train` or `val`, training would quietly use another split in its place."""
    waiting = {listing.split_of(problem.file) for problem in unused if problem.kind == "no labels"}
    for problem in unused:
        if problem.kind == NOT_UNDERSTOOD:
            split = listing.split_of(problem.file, by_name=True)
            if split in ("train", "val") and split in waiting and split not in splits:
                raise UserError(
                    f"{problem.file} was not understood, and the '{split}' pictures have no other "
                    f"labels. These formats are read: {', '.join(FORMATS)}."
                )


def refuse_unread_labels(listing: Listing) -> None:
    """For data in which no labels were found: it is unlabelled only if nothing could be labels."""
    problems, passed_over = account(listing)
    formats = f"These formats are read: {', '.join(FORMATS)}."
    suspects = [problem.file for problem in problems if problem.kind == NOT_UNDERSTOOD]
    suspects += [each.file for each in passed_over if each.kind == "labels for other tasks"]
    if suspects := suspects if listing.whole else [str(listing.given)]:
        more = f"\n  and {len(suspects) - 5:,} more" if len(suspects) > 5 else ""
        files = "".join(f"\n  {file}" for file in suspects[:5])
        raise UserError(
            f"{listing.given}: no labels found. These files were not understood:{files}{more}\n{formats}"
        )
    for problem in problems:
        if problem.kind == _ARCHIVE:
            raise UserError(f"{listing.given}: no labels found. Unpack {problem.file} first.")
        if problem.detail == walking.UNREADABLE:
            raise UserError(
                f"{listing.given}: no labels found, and {problem.file} cannot be opened."
            )
    if not any(problem.kind == "no labels" for problem in problems) and not listing.images:
        raise UserError(f"{listing.given}: no labels found. {formats}")
