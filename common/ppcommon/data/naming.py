"""What the names of files and folders say: a split, a role, or which part of the data set."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ppcommon.runtime.media.pictures import SUFFIXES, UNREAD_FORMATS
from ppcommon.text import printable

PICTURE_SUFFIXES = SUFFIXES | UNREAD_FORMATS.keys()

_SPLIT = re.compile(
    r"(?<![a-z])(train[ _+&-]?val|train|val|eval|test)(?:ing|id|idation|uation)?"
    r"(?:set|data|images|labels|list)?(?![a-z])"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_PICTURE_WORD = re.compile(r"(jpe?g|png)?(image|img|pic|picture|photo|frame)s?|jpe?gs?")
_LABEL_WORD = re.compile(
    r"(label|annotation|anno|annot|ann|xml|txt|json|list|split|imageset|instance)s?|main|gt"
)
_FILLER = re.compile(r"\d+|[a-z]|data(set)?|sets?|obj|dev|files|b?box(es)?|det|coco|voc|yolo")


def split_named(parts: Iterable[str]) -> str | None:
    """The split that the deepest telling part of a path names."""
    words = [word for part in parts for word in _SPLIT.findall(_HUMP.sub("_", part).lower())]
    return re.sub("[^a-z]", "", words[-1]).replace("eval", "val") if words else None


@lru_cache(4096)
def beside_split(name: str) -> tuple[str, str]:
    """What a name says before its split, and after it. `obj_train_data` and `val2017` say nothing."""
    before, _, after = _SPLIT.sub("/", _HUMP.sub("_", name).lower()).partition("/")
    return _telling_words(before), _telling_words(after)


def _telling_words(text: str) -> str:
    words = _TOKEN.findall(text)
    return "".join(word for word in words if not (_is_role(word) or _FILLER.fullmatch(word)))


def list_split(stem: str) -> str | None:
    """The split that a list with this name holds. VOC's `cat_train` is a class's list, and none."""
    return split_named([stem]) if list_subject(stem) in ("", "autosplit", "files") else None


def list_subject(stem: str) -> str:
    """What a list's name says besides its split: `pets`, for `pets_train`."""
    return "".join(w for w in own_words(stem) if w.islower() and not split_named([w]))


@lru_cache(4096)
def own_words(name: str) -> tuple[str, ...]:
    """What tells a folder from its like, whether it holds pictures or their labels.

    `images` and `labels` give nothing; `cam1_images` and `cam1_labels` give the same.
    """
    tokens = [token for token in _TOKEN.findall(folded(name)) if not _is_role(token)]
    splits = [split for token in tokens if (split := split_named([token]))]
    rest = "_".join(token for token in tokens if not split_named([token]))
    return (*splits, rest) if rest else tuple(splits)


def _is_role(token: str) -> bool:
    return bool(_PICTURE_WORD.fullmatch(token) or _LABEL_WORD.fullmatch(token))


def says_pictures(name: str) -> bool:
    return any(map(_PICTURE_WORD.fullmatch, _TOKEN.findall(name.lower())))


@lru_cache(4096)
def says_labels(name: str) -> bool:
    return any(map(_LABEL_WORD.fullmatch, _TOKEN.findall(name.lower())))


def folded(name: str) -> str:
    """A spelling that is the same on every operating system."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFC", printable(name)).casefold()


def suffix_of(name: str) -> str:
    dot = name.rfind(".")
    return name[dot:].lower() if dot > max(name.rfind("/"), name.rfind("\\")) else ""


def stem_of(name: str) -> str:
    """A file's name without its folders or its last suffix."""
    base = name.replace("\\", "/").rpartition("/")[2]
    return base.rpartition(".")[0] or base


def parts_of(stated: str) -> list[str]:
    """The parts of a path that was written on any system, without `.` and `..`."""
    return [part for part in stated.replace("\\", "/").split("/") if part not in ("", ".", "..")]
