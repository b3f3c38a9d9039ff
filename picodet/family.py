"""PicoDet, as the shared code sees it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from picodet.config import PicoDetConfig
from ppcommon.family import Family

if TYPE_CHECKING:
    from ppcommon.arrays import Weights


class PicoDetFamily(Family[PicoDetConfig]):
    def fit_to_weights(self, config: PicoDetConfig, weights: "Weights") -> PicoDetConfig:
        """MobileNetV3 comes in two layouts; the weights say which."""
        if not config.backbone.kind.startswith("mobilenet"):
            return config
        if "backbone.blocks.0.expand.weight" in weights:
            return replace(config, backbone=replace(config.backbone, kind="mobilenet-v3"))
        return replace(config, backbone=replace(config.backbone, kind="mobilenet-v3-timm"))


FAMILY = PicoDetFamily("picodet", "picodet-s-320", PicoDetConfig, "PicoDet|GFL")
