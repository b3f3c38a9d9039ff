"""Which files are labels, and in which format."""

import re
from collections import Counter, defaultdict

from ppcommon.data.class_lists import is_class_list
from ppcommon.data.formats import FORMATS
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.listing import Listing, folder_of
from ppcommon.data.naming import list_split, split_named, stem_of, suffix_of
from ppcommon.errors import UserError

_BY_SUFFIX = {
    suffix: [name for name, format_ in FORMATS.items() if suffix in format_.suffixes]
    for format_ in FORMATS.values()
    for suffix in format_.suffixes
}


def find_labels(listing: Listing) -> dict[str, list[str]]:
    """Each format's files, in the order of `FORMATS`."""
    offered = listing.files if listing.whole else [str(listing.given)]
    format_of: dict[str, str] = {}
    unknown: dict[str, bool] = {}  # and whether each is empty or cut short
    for file in offered:
        if names := _BY_SUFFIX.get(suffix := suffix_of(file)):
            peek = _peek(file)
            if name := next((name for name in names if FORMATS[name].recognises(peek)), None):
                format_of[file] = name
            elif suffix in (".json", ".xml"):
                unknown[file] = peek.is_cut_short()
            elif suffix in (".txt", ".csv", ".labels"):
                unknown[file] = not peek.start.strip()
    format_of |= _by_majority(format_of)
    format_of |= _among_labels(unknown, format_of, listing)
    for file, damaged in unknown.items():
        named = split_named([stem_of(file)]) or re.search(
            "annotations|instances|bounding_boxes", stem_of(file)
        )
        # A whole split's file that is too damaged to be recognised must not just go missing.
        if damaged and named and suffix_of(file) != ".txt" and file not in format_of:
            raise UserError(f"{file} is empty or cut short.")
    found = defaultdict(list)
    for file in offered:
        if file in format_of:
            found[format_of[file]].append(file)
    return {name: found[name] for name in FORMATS if name in found}


def _peek(file: str) -> Peek:
    try:
        return Peek(file)
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}.") from None


def _by_majority(format_of: dict[str, str]) -> dict[str, str]:
    """Rows of numbers look alike, so a damaged file must not pass for another format's."""
    files = [f for f, name in format_of.items() if FORMATS[name].suffixes == (".txt",)]
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for file in files:
        votes[folder_of(file)][format_of[file]] += 1
    winners = {folder: count.most_common(1)[0][0] for folder, count in votes.items()}
    return {file: winners[folder_of(file)] for file in files}


def _among_labels(
    unknown: dict[str, bool], format_of: dict[str, str], listing: Listing
) -> dict[str, str]:
    """Files that say too little to be recognised, but lie where one picture's labels would.

    Their format's reader takes them as background, or names their fault.
    """
    per_picture = {file: name for file, name in format_of.items() if FORMATS[name].file_per_picture}
    in_folder = {(folder_of(file), suffix_of(file)): name for file, name in per_picture.items()}
    text_format = next((name for (_, suffix), name in in_folder.items() if suffix == ".txt"), None)
    if not format_of and any(map(is_class_list, unknown)):
        text_format = "YOLO"
    found = {}
    for file, empty in unknown.items():
        suffix = suffix_of(file)
        name = in_folder.get((folder_of(file), suffix))
        if suffix != ".txt":
            name = name if empty else None
        elif not listing.has_picture_for(file):
            name = None
        elif empty:
            name = name or text_format
        elif is_class_list(file) or list_split(stem_of(file)):
            name = None
        if name:
            found[file] = name
    return found
