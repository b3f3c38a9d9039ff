"""Pictures without labels that have no objects, by their format's rule or their folder's name."""

import re

from ppcommon.data.labels import Entry, Labels
from ppcommon.data.ledger import LABEL_SUFFIXES
from ppcommon.data.listing import Listing, folder_of
from ppcommon.data.naming import PICTURE_SUFFIXES, folded, stem_of, suffix_of

_FOLDER = re.compile(
    r"(backgrounds?|negatives?|empty)([ _-]?(images|samples|examples))?", re.IGNORECASE
)


def find_backgrounds(
    sets: dict[str, Labels], not_chosen: list[str], listing: Listing
) -> list[Entry]:
    entries = [entry for labels in sets.values() for entry in labels.assumed]
    known = listing.used.union(entry.source for entry in entries)
    # A folder with labelled objects is a class's: `empty` parking spaces, `negative` tests.
    with_objects = {
        folder_of(entry.picture)
        for labels in sets.values()
        for entry in labels.entries
        if entry.picture and entry.marks
    }
    entries += [
        Entry(picture, picture, listing.split_of(picture), [], picture=picture)
        for picture in (listing.pictures if listing.whole else [])
        if picture not in known
        and folder_of(picture) not in with_objects
        and any(map(_FOLDER.fullmatch, listing.folders(folder_of(picture))))
    ]
    if not entries:
        return []
    # A file of the picture's name that was not read may be its labels.
    unread = [file for file in listing.files if file not in listing.used] + not_chosen
    doubtful = {folded(stem_of(file)) for file in unread if suffix_of(file) in LABEL_SUFFIXES}
    # So may those of another format, or of the same picture saved as another type.
    labelled = {
        file.rpartition(".")[0] for file in listing.used if suffix_of(file) in PICTURE_SUFFIXES
    }
    entries = [
        entry
        for entry in entries
        if entry.source.rpartition(".")[0] not in labelled
        and folded(stem_of(entry.source)) not in doubtful
    ]
    listing.used.update(entry.source for entry in entries)
    return entries
