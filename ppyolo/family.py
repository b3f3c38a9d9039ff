"""PP-YOLO, as the shared code sees it."""

from ppcommon.family import Family
from ppyolo.config import YoloConfig

FAMILY = Family("ppyolo", "ppyolo-r50vd-dcn-608", YoloConfig)
