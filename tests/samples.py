"""Small models and label files for tests."""

import json
import os

import cv2
import numpy as np
from PIL import Image

SMALL = {"backbone.scale": 0.25, "neck.width": 32, "head.depth": 1}
# Plain shapes need no augmentation, and a short run from scratch learns them soonest without.
PLAIN = SMALL | {
    "finetune.optimiser": "adamw",
    **{f"finetune.augment.{key}": 0 for key in ("mosaic", "zoom", "clutter")},
    **{f"finetune.augment.{key}": False for key in ("flip", "turn")},
    "finetune.augment.crop": 0.3,
}
QUICK = {"weights": "none", "size": 64, "epochs": 2, "batch": 4, "set": SMALL}
QUICK_WORDS = [
    "--weights=none",
    "--size=64",
    "--batch=4",
    *(f"--set={k}={v}" for k, v in SMALL.items()),
]


def save_picture(path, size=(80, 100), **options):
    """Each name gets other pixels, so that no two files are taken for copies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(list(os.fsencode(path.name))).integers(
        0, 256, (*size, 3), np.uint8
    )
    Image.fromarray(pixels).save(path, **options)
    return path


def save_frames(path, frames, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 10, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def save_text(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def voc_text(objects, size=(80, 100), extra=""):
    corners = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    body = "".join(
        f"<object><name>{name}</name>{extra}{corners.format(*box)}</object>\n"
        for name, box in objects
    )
    sides = f"<size><width>{size[1]}</width><height>{size[0]}</height></size>"
    return f"<annotation>\n<filename>stale.jpg</filename>{sides}\n{body}</annotation>\n"


def coco_text(pictures, categories):
    """`pictures` maps a file's name to its category ids and boxes, as x, y, width and height."""
    rows = [
        (number, *row) for number, objects in enumerate(pictures.values(), 7) for row in objects
    ]
    content = {
        "images": [{"id": number, "file_name": name} for number, name in enumerate(pictures, 7)],
        "annotations": [
            {"image_id": image, "category_id": id_, "bbox": box} for image, id_, box in rows
        ],
        "categories": categories,
    }
    return json.dumps(content, ensure_ascii=False, indent=1)


def objects_in(split):
    """Each picture's labels and boxes, as plain lists."""
    return [
        [
            (split.classes[row["class_id"]], [round(side, 2) for side in row["box"].tolist()])
            for row in sample.objects
        ]
        for sample in split.samples
    ]
