"""Which picture each entry of labels means. docs/data.md gives the rules.

A file's *place* is the words that tell its folders from others (`naming.own_words`), so
`labels/train/cam1` and `images/train/cam1` are the same place. A picture in the labels' own place
is theirs. One elsewhere is theirs only if nothing shows it to be a namesake.
"""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ppcommon.data.labels import Entry
from ppcommon.data.listing import Listing, folder_of
from ppcommon.data.naming import (
    PICTURE_SUFFIXES,
    folded,
    own_words,
    parts_of,
    says_labels,
    says_pictures,
    split_named,
    stem_of,
    suffix_of,
)
from ppcommon.errors import UserError
from ppcommon.runtime.media.pictures import SUFFIXES

Place = tuple[str, ...]

# Where a picture lies, from the labels' place: there, below it, above it, or in another.
_SAME, _BELOW, _ABOVE, _ASIDE = range(4)
_FEW = 8  # namesakes are compared one by one only up to this many; more go through an index


@dataclass(eq=False)
class _Group:
    """The entries that come from one place."""

    place: Place
    hints: Place  # from the name of a file of many pictures: `val.json`, `cam1.csv`
    folder: str
    stated: list[str]  # the folders that the labels write before the picture's name
    at_home: set[str] = field(default_factory=set)  # the stems found in that same place


class _Fit(NamedTuple):
    """Lower is better."""

    distance: int
    against_hint: bool
    renamed: int


class _Match(NamedTuple):
    entry: Entry
    group: _Group
    picture: str
    stem: str
    fit: _Fit


class Pairing:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._places: dict[str, Place] = {}
        self._stems_in: dict[str, set[str]] = defaultdict(set)
        self._by_place: dict[tuple[Place, str], list[str]] = defaultdict(list)
        self._by_word: dict[tuple[str, str], list[str]] = defaultdict(list)
        for stem, pictures in listing.by_stem.items():
            for picture in pictures:
                folder = folder_of(picture)
                if folder not in self._places:
                    names = listing.folders(folder)
                    self._places[folder] = tuple(word for n in names for word in own_words(n))
                self._stems_in[folder].add(stem)
                if len(pictures) > _FEW:
                    self._by_place[self._places[folder], stem].append(picture)
                    for word in set(self._places[folder]):
                        self._by_word[word, stem].append(picture)
        self._taken_places = set(self._places.values())
        self._words = {word for place in self._taken_places for word in place}

    def pair(self, entries: list[Entry]) -> None:
        """Give each entry its `picture`, or say in `not_found` why it has none."""
        groups: dict[tuple[str, str, str], _Group] = {}
        sizes = Counter(entry.source for entry in entries)
        matches = []
        for entry in entries:
            if entry.picture or entry.not_found:
                continue
            stated, _, name = entry.name.replace("\\", "/").rpartition("/")
            # labelImg's CreateML file is named after its one picture, which is no hint of a place.
            is_own = entry.by_stem or (
                sizes[entry.source] == 1 and stem_of(entry.source) == stem_of(name)
            )
            title = "" if is_own else stem_of(entry.source)
            key = (folder_of(entry.source), title, stated)
            group = groups.get(key) or groups.setdefault(key, self._group(*key))
            if match := self._best(entry, group, name):
                matches.append(match)
                if match.fit.distance == _SAME:
                    group.at_home.add(match.stem)
        self._settle(matches)

    def _group(self, folder: str, title: str, stated: str) -> _Group:
        place: list[str] = []
        for name in self._listing.folders(folder):
            # `labels_v2` is a version of the labels, unless there are pictures of `v2`.
            place += [
                word
                for word in own_words(name)
                if word in self._words or split_named([word]) or not says_labels(name)
            ]
        known = set(place)
        place += [w for part in parts_of(stated) for w in own_words(part) if w not in known]
        hints = tuple(
            word for word in own_words(title) if word in self._words and word not in place
        )
        return _Group(tuple(place), hints, folder, parts_of(stated))

    def _best(self, entry: Entry, group: _Group, name: str) -> _Match | None:
        found = []
        for renamed, (stem, suffix) in enumerate(_spellings(entry, name, self._listing)):
            for picture in self._candidates(group, stem):
                if suffix is None or picture.lower().endswith(suffix):
                    distance, against_hint = self._distance(group, folder_of(picture))
                    fit = _Fit(distance, against_hint, renamed)
                    found.append(_Match(entry, group, picture, stem, fit))
            if any(match.fit[:2] == (_SAME, False) for match in found):
                break
        if not found:
            entry.picture = _as_written(entry)
            entry.not_found = "" if entry.picture else "not found"
            return None
        if len(found) == 1:
            return found[0]
        fit = min(match.fit for match in found)
        best = {match.picture: match for match in found if match.fit == fit}
        if len(best) == 1:
            return best.popitem()[1]
        ranked = sorted((self._closeness(match, name), path) for path, match in best.items())
        if ranked[-1][0] != ranked[-2][0]:
            return best[ranked[-1][1]]
        entry.not_found = f"could be {ranked[-2][1]} or {ranked[-1][1]}"
        if fit.distance == _SAME:
            raise UserError(
                f"{entry.source}: '{entry.name}' {entry.not_found}. "
                "Remove one, or give the pictures' folder with --images."
            )
        return None

    def _candidates(self, group: _Group, stem: str) -> list[str]:
        pictures = self._listing.by_stem.get(stem, [])
        if len(pictures) <= _FEW:
            return pictures
        known = tuple(word for word in group.place if word in self._words)
        for place in (known + group.hints, group.hints + known, known):
            if (place, stem) in self._by_place:
                return self._by_place[place, stem]
        sharing = (self._by_word.get((word, stem), []) for word in known + group.hints)
        rarest = min(filter(None, sharing), key=len, default=[])
        return rarest if len(rarest) <= _FEW else []

    def _distance(self, group: _Group, folder: str) -> tuple[int, bool]:
        place = self._places[folder]
        if place == group.place and not group.hints:
            return _SAME, False
        lacks = any(word not in place for word in group.place)
        adds = any(word not in group.place and word not in group.hints for word in place)
        against_hint = any(word not in place for word in group.hints)
        return ((_SAME, _BELOW), (_ABOVE, _ASIDE))[lacks][adds], against_hint

    def _closeness(self, match: _Match, name: str) -> tuple[int, ...]:
        """Decides between pictures that fit equally."""
        folder, _, base = match.picture.rpartition(os.sep)
        folders, place, group = parts_of(folder), self._places[folder], match.group
        return (
            self._listing.is_our_copy(match.picture),
            suffix_of(base) in SUFFIXES,  # beside its HEIC or raw original
            sum(a == b for a, b in zip(folders[::-1], group.stated[::-1], strict=False)),
            len(set(place) & set(group.place)),
            place == group.place,
            folder == group.folder,
            name in (base, stem_of(base)),
            match.entry.other_name.endswith(base),
            # VOC and KITTI keep masks of the same names beside the pictures.
            any(map(says_pictures, self._listing.folders(folder))),
        )

    def _settle(self, matches: list[_Match]) -> None:
        """Keep the matches that no other match shows to be a namesake."""
        claims: dict[str, _Match] = {}
        nearest: dict[str, int] = {}  # for each folder of pictures, of any labels
        contested = set()
        for match in matches:
            folder, best = folder_of(match.picture), claims.setdefault(match.picture, match)
            nearest[folder] = min(nearest.get(folder, _ASIDE), match.fit.distance)
            if match.fit < best.fit:
                claims[match.picture] = match
            elif match.fit == best.fit and _are_two_pictures(match, best):
                contested.add((match.picture, match.fit))

        # Once some labels lie by their pictures' folder, the folders' names mean something.
        mirrored = any(
            match.fit.distance < _ASIDE
            and not set(match.group.place).isdisjoint(self._places[folder_of(match.picture)])
            for match in matches
        )

        @cache
        def repeats_names(group: _Group, folder: str) -> bool:
            return not group.at_home.isdisjoint(self._stems_in[folder])

        for match in matches:
            entry, group, picture, _, fit = match
            folder, best = folder_of(picture), claims[picture]
            # One file of all the pictures may lie beside files of each split's.
            overview = fit[:2] == (_BELOW, False) and not group.at_home and not entry.by_stem
            same_file = best.entry.source == entry.source
            outdone = best.fit[:2] < fit[:2] or (best.fit < fit and (same_file or entry.by_stem))
            namesake = (
                (outdone and not overview)
                or (picture, fit) in contested
                or (fit.distance != _SAME and repeats_names(group, folder))
                or (fit.distance >= _ABOVE and bool(group.at_home))
                or (fit.distance == _ASIDE and (mirrored or nearest[folder] < _ASIDE))
                or (fit.distance == _ASIDE and group.place in self._taken_places)
            )
            if namesake:
                _refuse(entry, picture)
            else:
                entry.picture, entry.aside = picture, fit.distance == _ASIDE


def keep_sets_apart(entries: list[Entry]) -> None:
    """Across formats: labels from elsewhere add nothing to a folder that has labels of its own."""
    at_home = [entry for entry in entries if entry.picture and not entry.aside]
    folders = {folder_of(str(entry.picture)) for entry in at_home}
    comparable = {entry.picture for entry in at_home if entry.marks}
    for entry in entries:
        picture = entry.picture
        if picture and entry.aside and picture not in comparable and folder_of(picture) in folders:
            _refuse(entry, picture)


def _refuse(entry: Entry, picture: str) -> None:
    entry.picture, entry.not_found = None, f"not found ({picture} is taken for a namesake)"


def _are_two_pictures(one: _Match, other: _Match) -> bool:
    """One file names both, differently, and neither name is plainly this picture's."""
    inexact = one.fit.distance != _SAME
    return inexact and one.entry.source == other.entry.source and one.entry.name != other.entry.name


def _spellings(entry: Entry, name: str, listing: Listing) -> list[tuple[str, str | None]]:
    """The stems to look for, likeliest first, each with the suffix that it must have."""
    name = folded(name.strip())
    suffix = suffix_of(name)
    if suffix not in PICTURE_SUFFIXES:
        spellings: list[tuple[str, str | None]] = [(name, None)]
    elif entry.by_stem:  # a.jpg.txt: of a.jpg.jpg, or of a.jpg
        spellings = [(name, None), (name[: -len(suffix)], suffix)]
    else:  # a.png may have been converted to a.png.jpg or a.jpg
        stem = name[: -len(suffix)]
        spellings = [(stem, suffix), (name, None), (stem, None)]
    stem, suffix_needed = spellings[0]
    if "%" in stem:
        spellings.append((folded(unquote(stem)), suffix_needed))
    spellings += [(earlier, suffix_needed) for earlier in listing.before_upload(stem)]
    if entry.by_stem and suffix == suffix_of(entry.source):  # a.txt.txt: Windows hides suffixes
        spellings.append((stem_of(name), None))
    if entry.other_name:
        spellings.append((folded(stem_of(entry.other_name)), None))
    return spellings


def _as_written(entry: Entry) -> str | None:
    """A path that leads out of the data set's folder, to a picture that is there."""
    stated = entry.name.replace("\\", "/")
    if "/" not in stated or suffix_of(stated) not in PICTURE_SUFFIXES:
        return None
    path = os.path.normpath(Path(folder_of(entry.source), stated))
    return path if os.path.isfile(path) else None  # noqa: PTH113  (never raises, whatever the name)
