"""Ultralytics' side of the training measurement. It runs in that peer's environment."""

import contextlib
import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Result, first_pictures, serve


def as_yolo(coco: str, count: int, folder: Path) -> Path:
    content = first_pictures(coco, count)
    ids = [category["id"] for category in content["categories"]]
    for part in ("images", "labels"):
        (folder / part).mkdir()
    for image in content["images"]:
        name, width, height = Path(image["file_name"]), image["width"], image["height"]
        (folder / "images" / name).write_bytes(Path(coco, "val2017", name).read_bytes())
        lines = []
        for row in content["annotations"]:
            if row["image_id"] == image["id"] and not row["iscrowd"]:
                x, y, w, h = row["bbox"]
                box = (x + w / 2) / width, (y + h / 2) / height, w / width, h / height
                lines.append(" ".join(map(str, (ids.index(row["category_id"]), *box))))
        (folder / "labels" / name.with_suffix(".txt")).write_text("\n".join(lines), "utf-8")
    described = {"path": str(folder), "train": "images", "val": "images", "nc": len(ids)}
    (folder / "data.yaml").write_text(json.dumps(described), "utf-8")
    return folder / "data.yaml"


def epochs(threads: int, coco: str, batch: int, steps: int) -> Result:
    """The second epoch of YOLO26n at 320, by its default recipe, with pictures kept in memory."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": scratch}
        import torch
        from ultralytics import YOLO, settings

        settings.update(sync=False)
        times = []

        def begin(_: Any) -> None:
            torch.set_num_threads(threads)  # it has chosen its own number by now
            times.append(time.perf_counter())

        def end(trainer: Any) -> None:
            times.append(time.perf_counter())
            if trainer.epoch:
                raise InterruptedError

        model = YOLO("yolo26n.yaml")
        model.add_callback("on_train_epoch_start", begin)
        model.add_callback("on_train_epoch_end", end)
        data = as_yolo(coco, batch * steps, Path(scratch))
        options = {"device": "cpu", "workers": 0, "amp": False, "plots": False, "val": False}
        with contextlib.suppress(InterruptedError):
            model.train(data=data, imgsz=320, batch=batch, cache="ram", project=scratch, **options)
    return {"rate": batch * steps / (times[3] - times[2])}


if __name__ == "__main__":
    serve(globals())
