"""Whether a name with `train`, `val` or `test` in it means a split: `cats_test`, or `test_tubes`."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from ppcommon.data.naming import beside_split, own_words, split_named

Place = tuple[str, ...]  # the names that lead to a folder, or to a file less its suffix


class SplitNames:
    """A name that says something besides a split is one only among its like."""

    def __init__(self, with_pictures: Iterable[Place], others: Iterable[Place]) -> None:
        self._by_subject: dict[str, set[str]] = defaultdict(set)
        self._plain: dict[Place, set[str]] = defaultdict(set)  # by the folder that they are in
        self._any: dict[Place, set[str]] = defaultdict(set)
        pictured = _with_those_above(with_pictures)
        for place in pictured | _with_those_above(others):
            if split := split_named(place[-1:]):
                subject = "".join(beside_split(place[-1]))
                self._by_subject[subject].add(split)
                self._any[place[:-1]].add(split)
                if not subject:
                    self._plain[place[:-1]].add(split)
        self._by_topic = {
            place[:-1] for place in pictured if own_words(place[-1]) and not split_named(place[-1:])
        }

    def is_split(self, place: Place) -> bool:
        """For a place whose last name says something besides a split."""
        folder, own = place[:-1], {split_named(place[-1:])}
        if self._by_subject["".join(beside_split(place[-1]))] - own:  # cats_train and cats_test
            return True
        if self._plain[folder] - own:  # train and test_hard
            return True
        # train_day and test_night; but not test_tubes, train_tickets and beakers
        inside_a_split = any(split_named([n]) and not any(beside_split(n)) for n in folder)
        return bool(self._any[folder] - own) and not (folder in self._by_topic or inside_a_split)


def _with_those_above(places: Iterable[Place]) -> set[Place]:
    return set(chain.from_iterable((p[:n] for n in range(1, len(p) + 1)) for p in set(places)))
