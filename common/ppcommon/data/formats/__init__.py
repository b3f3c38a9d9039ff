"""Label formats. Where two hold the same labels, the earlier one here is used."""

from collections.abc import Callable
from typing import NamedTuple

from ppcommon.data.formats import (
    coco,
    createml,
    csv_boxes,
    cvat,
    edge_impulse,
    kitti,
    label_studio,
    labelme,
    via,
    visdrone,
    voc,
    yolo,
)
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.labels import Labels
from ppcommon.data.listing import Listing


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    recognises: Callable[[Peek], bool]
    read: Callable[[list[str], Listing], Labels]
    file_per_picture: bool = False


FORMATS = {
    "COCO": Format((".json",), coco.recognises, coco.read),
    "VOC": Format((".xml",), voc.recognises, voc.read, file_per_picture=True),
    "CVAT": Format((".xml",), cvat.recognises, cvat.read),
    "YOLO": Format((".txt",), yolo.recognises, yolo.read, file_per_picture=True),
    "LabelMe": Format((".json",), labelme.recognises, labelme.read, file_per_picture=True),
    "Label Studio": Format(
        (".json", *label_studio.TABLES), label_studio.recognises, label_studio.read
    ),
    "VIA": Format((".json", ".csv"), via.recognises, via.read),
    "CreateML": Format((".json",), createml.recognises, createml.read),
    "Edge Impulse": Format((".labels", ".json"), edge_impulse.recognises, edge_impulse.read),
    "CSV": Format((".csv", ".tsv", ".txt"), csv_boxes.recognises, csv_boxes.read),
    "KITTI": Format((".txt",), kitti.recognises, kitti.read, file_per_picture=True),
    "VisDrone": Format((".txt",), visdrone.recognises, visdrone.read, file_per_picture=True),
}
