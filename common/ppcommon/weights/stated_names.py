"""The names of a foreign detector's classes."""

from dataclasses import dataclass
from pathlib import Path

from ppcommon.data.labels import distinct
from ppcommon.text import MAX_YAML_BYTES, read_json, read_lines
from ppcommon.weights.beside import Beside, Settings, Stated

_LISTS = ("label_list.txt", "labels.txt")
_DATA_SETS = ("TrainDataset", "EvalDataset", "TestDataset")


@dataclass
class _Category:
    name: str | int


@dataclass
class _Coco:
    categories: list[_Category]


def stated_names(beside: Beside, count: int) -> Stated[list[str]] | None:
    """A list of `count` names if there is one, or else any list.

    One of another length is no use, and not even a part of it is: when PaddleDetection's export
    cannot find the data set, it writes COCO's names, whatever the detector's classes are.
    """
    misfits: list[Stated[list[str]]] = []

    def fitting(names: list[str] | None, file: Path) -> list[str] | None:
        if names and len(names) == count:
            return distinct(names, str(file))
        misfits.extend([Stated(names, file)] if names else [])
        return None

    if stated := beside.stated("names", lambda each: fitting(_names(each), each.file)):
        return stated
    for file in map(beside.weights.with_name, _LISTS):
        if file.is_file() and (names := fitting(read_lines(file, MAX_YAML_BYTES), file)):
            return Stated(names, file)
    return misfits[0] if misfits else None


def _names(settings: Settings) -> list[str] | None:
    if names := settings.get(list[str], "label_list", "_Attributes.labels"):
        return names
    for section in _DATA_SETS:
        if file := _labels_file(settings, section):
            if file.suffix == ".json":
                return [str(category.name) for category in read_json(file, _Coco).categories]
            return read_lines(file, MAX_YAML_BYTES)
    return None


def _labels_file(settings: Settings, section: str) -> Path | None:
    """A config's paths start wherever training was run, which is some folder above it."""
    name = settings.get(str, f"{section}.label_list", f"{section}.anno_path")
    if not name or not name.endswith((".json", ".txt")):
        return None
    inside = Path(settings.get(str, f"{section}.dataset_dir") or "", name)
    files = (folder / inside for folder in settings.file.resolve().parents)
    return next((file for file in files if file.is_file()), None)
