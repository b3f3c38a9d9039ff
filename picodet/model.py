"""PicoDet, assembled from its config."""

from collections.abc import Hashable, Sequence

from paddle import Tensor

from picodet.backbones.esnet import ESNet
from picodet.config import PicoDetConfig
from picodet.head import PicoHead
from picodet.loss import picodet_loss
from picodet.neck import PathAggregation
from picodet.priors import BOX_CHANNELS, STRIDES, boxes_of, priors_of
from ppcommon.layers.model import Model, Targets
from ppcommon.ops import rows


class PicoDet(Model):
    def __init__(self, config: PicoDetConfig, classes: int) -> None:
        super().__init__()
        self.config = config
        self.classes = classes
        self.backbone = ESNet(config.backbone.scale, config.backbone.ratios)
        self.neck = PathAggregation(self.backbone.channels, config.neck.width)
        self.head = PicoHead(config.neck.width, config.head.depth, len(STRIDES), classes)

    def loss(self, raw: list[Tensor], targets: Targets, progress: float) -> dict[str, Tensor]:
        return picodet_loss(raw, targets, self.config.loss)

    def decode(self, raw: list[Tensor]) -> tuple[Tensor, Tensor]:
        logits, bins = rows.split(rows.from_maps(raw), [self.classes, BOX_CHANNELS])
        return boxes_of(bins, priors_of(raw)), rows.sigmoid(logits)

    def output_channels(self, classes: Sequence[Hashable]) -> list[Hashable]:
        return [*(("class", name) for name in classes), *range(BOX_CHANNELS)]

    def decays(self, name: str) -> bool:
        return ".norm." not in name or name.startswith("neck.")


build = PicoDet
