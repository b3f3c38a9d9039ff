"""Label formats. A module has `find(listing)`, its label files, and `read(files, listing)`."""

from ppcommon.data.formats import coco, voc

FORMATS = {"COCO": coco, "VOC": voc}
