"""PP-YOLO, as the shared code sees it."""

from pathlib import Path
from typing import TYPE_CHECKING

from ppcommon.family import Family
from ppyolo.config import YoloConfig

if TYPE_CHECKING:
    from ppcommon.arrays import Array


class YoloFamily(Family[YoloConfig]):
    """What it fits is its anchors. That code loads on demand, since it needs SciPy."""

    def fit_to_data(self, config: YoloConfig, sizes: "Array", may_change: bool) -> YoloConfig:
        from ppyolo.anchors import fit_to_data

        return fit_to_data(config, sizes, may_change)

    def fit_to_files(self, config: YoloConfig, weights: Path) -> YoloConfig:
        from ppyolo.anchors import fit_to_files

        return fit_to_files(config, weights, self._has_usual_anchors(config))

    def fit_to_start(self, config: YoloConfig, start: YoloConfig) -> YoloConfig:
        from ppyolo.anchors import with_anchors

        fits = len(start.head.anchors) == len(config.head.anchors)
        if fits and start.head.anchors != config.head.anchors and self._has_usual_anchors(config):
            return with_anchors(config, start.head.anchors)
        return config

    def _has_usual_anchors(self, config: YoloConfig) -> bool:
        """Any but a shipped model's were chosen by the user, and hold."""
        return any(self.config(name).head.anchors == config.head.anchors for name in self.models())


FAMILY = YoloFamily("ppyolo", "ppyolo-r50vd-dcn-608", YoloConfig)
