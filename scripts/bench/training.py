"""Training speed and memory, beside PaddleDetection's and Ultralytics'."""

import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from harness import arguments, compare, measure

from ppcommon.runtime.media.pictures import write_picture
from ppcommon.runtime.timing import textured_picture

SMALL, LARGE, YOLO = "picodet-s-320", "picodet-l-640", "ppyolo-r50vd-dcn-320"
SMALL_SIZES = range(256, 385, 32)


def ours(options: Namespace, case: str, threads: int, key: str = "rate", **settings: Any) -> Any:
    return lambda: measure("ours_training.py", None, case, threads, coco=options.coco, **settings)[
        key
    ]


def peer(options: Namespace, case: str, threads: int, key: str = "rate", **settings: Any) -> Any:
    return lambda: measure("peer.py", options.peer, case, threads, coco=options.coco, **settings)[
        key
    ]


def steps(
    model: str, threads: int, batch: int, our_steps: int, peer_steps: int, options: Namespace
) -> None:
    compare(
        f"{model}, batch {batch}, {threads} thread(s): epoch / bare step",
        "pictures/s",
        options.rounds,
        ours(options, "epochs", threads, model=model, batch=batch, steps=our_steps),
        peer(options, "step", threads, model=model, batch=batch, steps=peer_steps),
    )


def finetuning(options: Namespace) -> None:
    settings: dict[str, Any] = {"batch": 8, "steps": 12}
    weights = options.weights / "picodet_s_320_coco.npz"
    mine = ours(options, "finetuning", 1, model=SMALL, weights=weights, **settings)

    def ultralytics() -> float:
        where = "ultralytics_peer.py", options.ultralytics
        return measure(*where, "epochs", 1, coco=options.coco, **settings)["rate"]

    for title, theirs in {
        "Ultralytics' YOLO26n": ultralytics,
        "PaddleDetection's bare step": peer(options, "step", 1, model=SMALL, batch=8, steps=3),
    }.items():
        compare(f"Default recipe, 1 thread / {title}", "pictures/s", options.rounds, mine, theirs)


def loss(options: Namespace) -> None:
    settings = {"model": SMALL, "batch": 8, "weights": options.weights / "picodet_s_320_coco.npz"}
    sides = (side(options, "loss", 1, **settings) for side in (ours, peer))
    compare("Assignment and loss with gradient, 80 classes", "pictures/s", options.rounds, *sides)


def loader(model: str, sizes: range, peer_steps: int, options: Namespace, **settings: Any) -> None:
    theirs = peer(options, "loader", 1, model=model, sizes=list(sizes), steps=peer_steps)
    kind = "scenes" if settings.get("scenes") else "loader"
    compare(
        f"{model} {kind}, one core, {settings.get('cache', 0)} MB of cache",
        "pictures/s",
        options.rounds,
        ours(options, "loader", 1, model=model, **settings),
        theirs,
    )


def scenes(options: Namespace) -> None:
    """The default recipe's loader: on a set that the default cache holds, and on a larger one."""
    for cache in (256, 0):
        loader(SMALL, SMALL_SIZES, 20, options, scenes=True, cache=cache)


def memory(options: Namespace) -> None:
    settings = {"model": SMALL, "batch": 16, "size": 384}
    sides = (
        ours(options, "epochs", 2, "megabytes", steps=3, **settings),
        peer(options, "memory", 2, "megabytes", **settings),
    )
    compare("Peak memory, batch 16 at 384, the recipe's largest size", "MB", 1, *sides)


def coco_sized(folder: Path) -> None:
    """118,000 pictures, as links to a few files, and 860,000 boxes with polygons."""
    random, pictures, boxes = np.random.default_rng(0), 118_000, 860_000
    (folder / "train").mkdir()
    for index in range(pictures):
        if index < 8:
            write_picture(folder / f"train/{index}.jpg", textured_picture(480, 640))
        else:
            (folder / f"train/{index}.jpg").hardlink_to(folder / f"train/{index % 8}.jpg")
    polygon = [random.uniform(0, 480, 60).round(2).tolist()]
    columns = (
        random.integers(0, pictures, boxes),
        random.integers(1, 81, boxes),
        random.uniform(10, 230, (boxes, 4)).round(2),
    )
    content = {
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "height": 480, "width": 640} for i in range(pictures)
        ],
        "annotations": [
            {
                "id": i,
                "image_id": image,
                "category_id": label,
                "bbox": box,
                "iscrowd": 0,
                "segmentation": polygon,
            }
            for i, (image, label, box) in enumerate(
                zip(*(column.tolist() for column in columns), strict=True)
            )
        ],
        "categories": [{"id": i, "name": f"class {i}"} for i in range(1, 81)],
    }
    (folder / "train.json").write_bytes(msgspec.json.encode(content))
    # Copies of one picture could not be split into a hold-out.
    write_picture(folder / "val/other.jpg", 255 - textured_picture(480, 640))
    content["images"] = [{"id": 0, "file_name": "other.jpg"}]
    content["annotations"] = [{"image_id": 0, "category_id": 1, "bbox": [10, 10, 99, 99]}]
    (folder / "val.json").write_bytes(msgspec.json.encode(content))


def scale(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        coco_sized(Path(scratch))
        for workers, count in ((1, 2000), (8, 200)):
            result = measure(
                "ours_training.py", None, "at_scale", 2, data=scratch, workers=workers, steps=count
            )
            sizes = ", ".join(
                f"{result[key]:.0f} MB at step {key}"
                for key in ("200", "1000", "2000")
                if key in result
            )
            print(
                f"COCO's size, {workers} worker(s): first step after {result['first step']:.1f} s; {sizes}",
                flush=True,
            )


CASES = {
    "finetune": finetuning,
    "s-1": partial(steps, SMALL, 1, 8, 12, 3),
    "s-2": partial(steps, SMALL, 2, 8, 16, 3),
    "l-640": partial(steps, LARGE, 2, 4, 4, 1),
    "loss": loss,
    "loader": partial(loader, SMALL, SMALL_SIZES, 20),
    "scenes": scenes,
    "memory": memory,
    "scale": scale,
    "yolo": partial(steps, YOLO, 2, 4, 2, 1),
    "yolo-loader": partial(loader, "ppyolo-r50vd-dcn-608", range(320, 609, 32), 12),
}

if __name__ == "__main__":
    chosen = arguments(__doc__, list(CASES))
    for name in chosen.cases:
        CASES[name](chosen)  # type: ignore[operator]
