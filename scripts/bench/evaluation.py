"""Scoring beside pycocotools on 5,000 pictures, and how `check` and `eval` grow with the data."""

import argparse
import contextlib
import io
import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import compare
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import picodet
from ppcommon.data.reading import read_dataset
from ppcommon.evaluation.scoring import Evaluation


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        work()
    return time.perf_counter() - began


def repeated(coco: Path, pictures: int, folder: Path) -> Path:
    """A COCO data set of so many pictures: the given ones, again and again under new names."""
    content = json.loads((coco / "annotations/instances_val2017.json").read_text())
    images: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    by_image: dict[int, list[dict[str, object]]] = {image["id"]: [] for image in content["images"]}
    for row in content["annotations"]:
        by_image[row["image_id"]].append(row)
    folder.mkdir()
    for index in range(pictures):
        image = content["images"][index % len(content["images"])]
        (folder / f"{index}.jpg").symlink_to((coco / "val2017" / image["file_name"]).absolute())
        images.append(image | {"id": index, "file_name": f"{index}.jpg"})
        for row in by_image[image["id"]]:
            annotations.append(row | {"id": len(annotations) + 1, "image_id": index})
    (folder / "labels.json").write_text(
        json.dumps(content | {"images": images, "annotations": annotations})
    )
    return folder


def main(model: Path, coco: Path, scratch: Path) -> None:
    detector = picodet.load(model)
    jobs: dict[str, Callable[[Path], object]] = {
        "check": picodet.check,
        "eval": lambda data: detector.evaluate(data).figures,
    }
    for name, work in jobs.items():
        sets = [repeated(coco, count, scratch / f"{name}-{count}") for count in (20, 200, 2000)]
        _, small, large = (seconds(partial(work, data)) for data in sets)  # the first warms up
        print(
            f"{name}: {small:.2f} s for 200 pictures, {large:.2f} s for 2,000 ({large / small:.1f}×)",
            flush=True,
        )

    data, found = repeated(coco, 5000, scratch / "scoring"), detector.evaluate(coco).raw
    split = read_dataset(data).split()
    result = Evaluation(split, detector.card, [found[index % len(found)] for index in range(5000)])
    results = result.coco_results()

    def theirs() -> None:
        truth = COCO(data / "labels.json")
        evaluator = COCOeval(truth, truth.loadRes(results), "bbox")
        evaluator.evaluate()
        evaluator.accumulate()

    compare(
        "Every figure / pycocotools' twelve, 5,000 pictures",
        "s",
        1,
        lambda: seconds(lambda: replace(result).figures),
        lambda: seconds(theirs),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", type=Path, help="a PicoDet checkpoint or export with COCO's classes"
    )
    parser.add_argument("--coco", type=Path, required=True, help="a COCO folder with val2017")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(options.model, options.coco, Path(temporary))
