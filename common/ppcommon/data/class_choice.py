"""The classes of several data sets as one list, kept, renamed and dropped as `--classes` says."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ppcommon.arrays import Array
from ppcommon.data.dataset import Dataset, Split
from ppcommon.data.labels import composed
from ppcommon.data.reading import BAD_NAME
from ppcommon.errors import UserError, suggestion
from ppcommon.progress import log

# From each name that is kept, to its class. Classes come in the order of their first mention.
Renaming = dict[str, str]


def renaming_for(
    sets: Sequence[Dataset], words: Sequence[str] | str | None, known: Collection[str] = ()
) -> Renaming:
    """A name that no set has is a mistake, unless it is given to one of the `known` classes."""
    names = {name: name for data in sets for name in data.classes}
    if words is None:
        return names
    renaming: Renaming = {}
    for word in [words] if isinstance(words, str) else words:
        old, new = _old_and_new(composed(word).strip(), names)
        if renaming.setdefault(old, new) != new:
            raise UserError(f"--classes makes '{old}' both '{renaming[old]}' and '{new}'.")
        if old not in names:
            lacking = f"--classes: the data has no class '{old}'."
            if new not in known:
                raise UserError(f"{lacking} {suggestion(old, names)}" if names else lacking)
            log.warning("%s Any in its pictures are taken for background.", lacking)
    if not renaming:
        raise UserError("--classes needs at least one name.")
    return renaming


def _old_and_new(word: str, names: Collection[str]) -> tuple[str, str]:
    """A name of the data's may itself hold a `=`."""
    old, new = word, word
    if word not in names and "=" in word:
        cuts = [(word[:i].strip(), word[i + 1 :].strip()) for i, c in enumerate(word) if c == "="]
        old, new = next((cut for cut in reversed(cuts) if cut[0] in names), cuts[0])
    if BAD_NAME.search(old) or BAD_NAME.search(new):
        raise UserError(f"--classes takes NAME or NAME=NEW, not {word!r}.")
    return old, new


def in_common_classes(sets: Sequence[Dataset], renaming: Renaming) -> list[Dataset]:
    """The sets with one list of classes. Each says which of those it does not label in full."""
    boxed = [_boxed_names(data, renaming) for data in sets]
    for name in _classes(renaming):
        labelled = [each.get(name, set()) for each in boxed]
        if any(labelled) and not any(_labels_all(name, labelled)):
            log.warning(
                "No set has boxes of all of %s, so they are taken for names of the same thing: "
                "what has no box is background for '%s'.",
                *(", ".join(sorted(set().union(*labelled))), name),
            )
    pairs = zip(sets, _unlabelled(boxed, renaming), strict=True)
    return [_renamed(data, renaming, lacking) for data, lacking in pairs]


def as_validation(
    val: Dataset, sets: Sequence[Dataset], renaming: Renaming, chosen: bool
) -> Dataset:
    """`--val`'s data in the sets' classes. Only `chosen` classes let it have others, to drop."""
    split = val.split()
    for index in () if chosen else np.flatnonzero(split.boxes_by_class()):
        if (name := val.classes[index]) not in renaming:
            path = next(each.path for each in split.samples if index in each.objects["class_id"])
            raise UserError(f"{path} has a '{name}', a class that the training data lacks.")
    boxed = [_boxed_names(data, renaming) for data in (*sets, val)]
    val = _renamed(val, renaming, _unlabelled(boxed, renaming)[-1])
    if not val.split().boxes():
        raise UserError("The validation data has no labelled objects.")
    return val


def _classes(renaming: Renaming) -> tuple[str, ...]:
    return tuple(dict.fromkeys(renaming.values()))


def _boxed_names(data: Dataset, renaming: Renaming) -> dict[str, set[str]]:
    """By class, the set's names for it that have boxes. Tools list names that nobody labelled."""
    found = defaultdict(set)
    for name, count in zip(data.classes, data.boxes_by_class(), strict=True):
        if count and name in renaming:
            found[renaming[name]].add(name)
    return found


def _labels_all(name: str, labelled: list[set[str]]) -> list[bool]:
    """For each set: whether it has boxes under the class's own name, or under all of its others."""
    parts = set().union(*labelled) - {name}
    return [bool(own) and (name in own or own >= parts) for own in labelled]


def _unlabelled(boxed: list[dict[str, set[str]]], renaming: Renaming) -> list[frozenset[int]]:
    """For each set, the classes that another set labels more of.

    So some set is left to say what a class's background is.
    """
    found: list[set[int]] = [set() for _ in boxed]
    for number, name in enumerate(_classes(renaming)):
        labelled = [each.get(name, set()) for each in boxed]
        whole = _labels_all(name, labelled)
        for lacking, own, is_whole in zip(found, labelled, whole, strict=True):
            if (any(whole) and not is_whole) or any(own < other for other in labelled):
                lacking.add(number)
    return list(map(frozenset, found))


def _renamed(data: Dataset, renaming: Renaming, unlabelled: frozenset[int]) -> Dataset:
    classes = _classes(renaming)
    numbers = {name: index for index, name in enumerate(classes)}
    table = np.array([numbers.get(renaming.get(name, ""), -1) for name in data.classes], int)
    if classes == data.classes and table.tolist() == list(range(len(classes))) and not unlabelled:
        return data
    merges = len(set(table[table >= 0])) < (table >= 0).sum()

    def renamed(split: Split) -> Split:
        samples = [
            replace(each, objects=_renumbered(each.objects, table, merges), unlabelled=unlabelled)
            for each in split.samples
        ]
        # A merged class goes by the id of the first name that was given for it.
        own = split.category_ids
        ids = {new: own[old] for old, new in reversed(renaming.items()) if old in own}
        return Split(split.name, classes, samples, ids)

    splits = {name: renamed(split) for name, split in data.splits.items()}
    return replace(data, classes=classes, splits=splits, unlabelled=unlabelled)


def _renumbered(objects: Array, table: Array, merges: bool) -> Array:
    kept = objects[table[objects["class_id"]] >= 0]
    kept["class_id"] = table[kept["class_id"]]
    if merges and len(kept) > 1:  # one box under two names that are now one
        rows = np.column_stack([kept["box"], kept["class_id"], kept["crowd"]])
        kept = kept[np.sort(np.unique(rows, axis=0, return_index=True)[1])]
    return kept
