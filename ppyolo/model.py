"""PP-YOLO, assembled from its config."""

from collections.abc import Callable, Hashable, Sequence

from paddle import Tensor, nn

from ppcommon.layers.mobilenet_v3 import MobileNetV3
from ppcommon.layers.model import OUTPUTS, Model, Targets
from ppcommon.ops.anchor_decoding import decode_anchors
from ppyolo.anchors import fit_to_data
from ppyolo.backbones.darknet import Darknet53
from ppyolo.backbones.resnet import ResNetVd
from ppyolo.config import ANCHORS_PER_CELL, Backbone, YoloConfig
from ppyolo.head import YoloHead, anchor_rows, channel_meanings, grid_of
from ppyolo.loss import yolo_loss
from ppyolo.neck import TopDown

__all__ = ["build", "fit_to_data"]

_IOU_SHARE = 0.4  # of the confidence, as an exponent
_BACKBONES: dict[str, Callable[[Backbone], nn.Layer]] = {
    "resnet50-vd": lambda config: ResNetVd((3, 4, 6, 3), True, config.deformable),
    "resnet18-vd": lambda _: ResNetVd((2, 2, 2, 2), False),
    "darknet53": lambda _: Darknet53(),
    "mobilenet-v3": lambda _: MobileNetV3(0.5),
}


class Yolo(Model):
    def __init__(self, config: YoloConfig, classes: int) -> None:
        super().__init__()
        self.config = config
        levels = len(config.head.anchors) // ANCHORS_PER_CELL
        self.backbone = _BACKBONES[config.backbone.kind](config.backbone)
        self.neck = TopDown(self.backbone.channels[-levels:], config.neck)
        self.head = YoloHead(self.neck.channels, classes, config.head)

    def loss(self, raw: list[Tensor], targets: Targets, progress: float) -> dict[str, Tensor]:
        return yolo_loss(raw, targets, self.config.head, self.config.loss)

    def decode(self, raw: list[Tensor]) -> tuple[Tensor, Tensor]:
        head = self.config.head
        outputs, quality = anchor_rows(raw, head.iou_aware)
        return decode_anchors(outputs, quality, grid_of(raw, head.anchors), head.alpha, _IOU_SHARE)

    def output_channels(self, classes: Sequence[Hashable]) -> list[Hashable]:
        return list(channel_meanings(classes, self.config.head.iou_aware))

    def decays(self, name: str) -> bool:
        return ".norm." not in name and not (name.startswith(OUTPUTS) and name.endswith(".bias"))


build = Yolo
