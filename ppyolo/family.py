"""PP-YOLO, as the shared code sees it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ppcommon.family import Family
from ppyolo.config import Neck, YoloConfig

if TYPE_CHECKING:
    from ppcommon.arrays import Array
    from ppcommon.weights.foreign import Evidence


class YoloFamily(Family[YoloConfig]):
    """What it fits is mainly its anchors. That code loads on demand, since it needs SciPy."""

    def fit_to_data(self, config: YoloConfig, sizes: "Array", may_change: bool) -> YoloConfig:
        from ppyolo.anchors import fit_to_data

        return fit_to_data(config, sizes, may_change)

    def fit_to_files(self, config: YoloConfig, evidence: "Evidence") -> YoloConfig:
        from ppyolo.stated import fit_to_files

        return fit_to_files(config, evidence, self._has_usual_anchors(config))

    def classes_hint(self, config: YoloConfig, more: int) -> str:
        if more != (1 if config.head.iou_aware else -1):
            return ""
        other = str(not config.head.iou_aware).lower()
        return f" If they are right, give --model a config with `head.iou_aware: {other}`."

    def fit_to_start(self, config: YoloConfig, start: YoloConfig) -> YoloConfig:
        from ppyolo.anchors import with_anchors

        if config.neck.coord_end == Neck().coord_end:  # any other was chosen by the user
            config = replace(config, neck=replace(config.neck, coord_end=start.neck.coord_end))
        fits = len(start.head.anchors) == len(config.head.anchors)
        if fits and start.head.anchors != config.head.anchors and self._has_usual_anchors(config):
            return with_anchors(config, start.head.anchors)
        return config

    def _has_usual_anchors(self, config: YoloConfig) -> bool:
        """Any but a shipped model's were chosen by the user, and hold."""
        return any(self.config(name).head.anchors == config.head.anchors for name in self.models())


FAMILY = YoloFamily("ppyolo", "ppyolo-r50vd-dcn-608", YoloConfig, "YOLO")
