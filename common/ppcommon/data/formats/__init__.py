"""Label formats. A module has `find(listing)`, its label files, and `read(files, listing)`."""

from ppcommon.data.formats import coco, cvat, labelme, voc, yolo

FORMATS = {"COCO": coco, "VOC": voc, "YOLO": yolo, "LabelMe": labelme, "CVAT": cvat}
