"""Time `read_dataset` on each format, and on layouts that could make it quadratic.

Every picture is a hard link to a small JPEG, and has two boxes. Times are CPU seconds.
"""

import argparse
import gc
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from PIL import Image

from ppcommon.data.reading import read_dataset

Files = Iterator[tuple[str, str]]  # each label file's name and text
Writer = Callable[[list[str]], Files]  # takes the pictures' paths, without suffix

BOXES = {"bolt": (8, 6, 24, 30), "nut": (36, 12, 56, 36)}
SIZED = {
    name: {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1}
    for name, (x1, y1, x2, y2) in BOXES.items()
}
MOST_LINKS = 50_000  # ext4 allows 65,000 to one file


def per_picture(suffix: str, text: str, stems: list[str]) -> Files:
    return ((stem.replace("images", "labels") + suffix, text) for stem in stems)


def voc(stems: list[str]) -> Files:
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>{name}</name><bndbox>{corners.format(*box)}</bndbox></object>"
        for name, box in BOXES.items()
    )
    return per_picture(".xml", f"<annotation>{objects}</annotation>", stems)


def voc_with_lists(stems: list[str]) -> Files:
    yield from voc(stems)
    yield "train.txt", "\n".join(stems[::2])
    yield "val.txt", "\n".join(stems[1::2])


def yolo(stems: list[str]) -> Files:
    yield from per_picture(".txt", "0 .25 .375 .25 .5\n1 .72 .5 .31 .5\n", stems)
    yield "data.yaml", "train: images\nnames: [bolt, nut]"


def labelme(stems: list[str]) -> Files:
    shapes = [{"label": name, "points": [box[:2], box[2:]]} for name, box in BOXES.items()]
    return per_picture(".json", json.dumps({"shapes": shapes}), stems)


def coco(stems: list[str]) -> Files:
    content = {
        "images": [{"id": id_, "file_name": f"{stem}.jpg"} for id_, stem in enumerate(stems)],
        "categories": [{"id": id_, "name": name} for id_, name in enumerate(BOXES)],
        "annotations": [
            {"image_id": image, "category_id": id_, "bbox": list(box.values())}
            for image in range(len(stems))
            for id_, box in enumerate(SIZED.values())
        ],
    }
    yield "labels.json", json.dumps(content)


def cvat(stems: list[str]) -> Files:
    box = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'
    boxes = "".join(box.format(name, *corners) for name, corners in BOXES.items())
    images = "".join(f'<image name="{stem}.jpg">{boxes}</image>' for stem in stems)
    yield "labels.xml", f"<annotations>{images}</annotations>"


def table(stems: list[str]) -> Files:
    rows = [f"{name},{','.join(map(str, box))}" for name, box in BOXES.items()]
    lines = (f"{stem}.jpg,{row}\n" for stem in stems for row in rows)
    yield "labels.csv", "filename,class,xmin,ymin,xmax,ymax\n" + "".join(lines)


def createml(stems: list[str]) -> Files:
    boxes = [{"label": name, "coordinates": box} for name, box in SIZED.items()]
    yield "labels.json", json.dumps([{"image": f"{s}.jpg", "annotations": boxes} for s in stems])


def via(stems: list[str]) -> Files:
    regions = [
        {"shape_attributes": {"name": "rect", **box}, "region_attributes": {"name": name}}
        for name, box in SIZED.items()
    ]
    yield "via.json", json.dumps({s: {"filename": f"{s}.jpg", "regions": regions} for s in stems})


def label_studio(stems: list[str]) -> Files:
    result = [{"value": {**box, "rectanglelabels": [name]}} for name, box in SIZED.items()]
    tasks = [{"data": {"image": f"{s}.jpg"}, "annotations": [{"result": result}]} for s in stems]
    yield "project.json", json.dumps(tasks)


def edge_impulse(stems: list[str]) -> Files:
    boxes = [{"label": name, **box} for name, box in SIZED.items()]
    content = {"version": 1, "boundingBoxes": {f"{stem}.jpg": boxes for stem in stems}}
    yield "bounding_boxes.labels", json.dumps(content)


KITTI = "".join(f"{name} 0 0 0 {' '.join(map(str, b))}{' 0' * 7}\n" for name, b in BOXES.items())
FLAT, NAMESAKES = "images/{0}", "images/clip{1}/{2}"  # ten pictures in each clip
CASES: dict[str, tuple[str, Writer]] = {
    "coco": (FLAT, coco),
    "voc": (FLAT, voc),
    "yolo": (FLAT, yolo),
    "labelme": (FLAT, labelme),
    "cvat": (FLAT, cvat),
    "csv": (FLAT, table),
    "createml": (FLAT, createml),
    "via": (FLAT, via),
    "label-studio": (FLAT, label_studio),
    "edge-impulse": (FLAT, edge_impulse),
    "kitti": (FLAT, partial(per_picture, ".txt", KITTI)),
    "visdrone": (FLAT, partial(per_picture, ".txt", "8,6,16,24,1,1,0,0\n36,12,20,24,1,4,0,0")),
    "coco-namesakes": (NAMESAKES, coco),
    "yolo-namesakes": (NAMESAKES, yolo),
    "voc-lists-namesakes": (NAMESAKES, voc_with_lists),
}


def link_all(root: Path, files: Iterator[tuple[str, bytes]]) -> None:
    """Files with the same bytes are links to one, which keeps the set-up cheap."""
    originals: dict[tuple[bytes, int], Path] = {}
    for index, (name, content) in enumerate(files):
        path = root / name
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
        original = originals.setdefault((content, index // MOST_LINKS), path)
        if original == path:
            path.write_bytes(content)
        else:
            os.link(original, path)


def seconds(case: str, count: int) -> float:
    layout, writer = CASES[case]
    stems = [layout.format(index, *divmod(index, 10)) for index in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        Image.new("RGB", (64, 48)).save(sample := Path(folder, "sample.jpg"))
        root, picture = Path(folder, "set"), sample.read_bytes()
        link_all(root, ((f"{stem}.jpg", picture) for stem in stems))
        link_all(root, ((name, text.encode()) for name, text in writer(stems)))
        gc.collect()
        began = time.process_time()
        data = read_dataset(root)
        took = time.process_time() - began
    if sum(split.boxes() for split in data.splits.values()) != 2 * count:
        raise SystemExit(f"{case} was misread: {data.problems[:3]}")
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--counts", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    print(f"{'pictures':20}", *(f"{count:9,}" for count in options.counts))
    for case in options.cases or CASES:
        print(f"{case:20}", *(f"{seconds(case, n):8.2f}s" for n in options.counts), flush=True)


if __name__ == "__main__":
    main()
