"""PP-YOLO, assembled from its config."""

from collections.abc import Callable, Hashable, Sequence

from paddle import Tensor, nn

from ppcommon.layers.mobilenet_v3 import SMALL, MobileNetV3
from ppcommon.layers.model import OUTPUTS, Model, Outputs, Targets
from ppcommon.ops.anchor_decoding import decode_anchors
from ppcommon.runtime.decoding import Anchors
from ppyolo.backbones.darknet import Darknet53
from ppyolo.backbones.resnet import ResNetVd
from ppyolo.config import Backbone, YoloConfig
from ppyolo.head import YoloHead, anchor_rows, channel_meanings, grid_of
from ppyolo.loss import yolo_loss
from ppyolo.neck import TopDown

_IOU_SHARE = 0.4  # of the confidence, as an exponent
_BACKBONES: dict[str, Callable[[Backbone], nn.Layer]] = {
    "resnet50-vd": lambda config: ResNetVd((3, 4, 6, 3), True, config.deformable),
    "resnet18-vd": lambda _: ResNetVd((2, 2, 2, 2), False),
    "darknet53": lambda _: Darknet53(),
    "mobilenet-v3": lambda config: MobileNetV3(config.scale),
    "mobilenet-v3-small": lambda config: MobileNetV3(config.scale, SMALL),
}


def build_backbone(config: Backbone) -> nn.Layer:
    return _BACKBONES[config.kind](config)


class Yolo(Model):
    config: YoloConfig

    def __init__(self, config: YoloConfig, classes: int) -> None:
        super().__init__()
        self.config = config
        self.classes, self.strides = classes, config.strides
        self.backbone = build_backbone(config.backbone)
        used = slice(-len(self.strides), None)
        self.neck = TopDown(self.backbone.channels[used], self.backbone.strides[used], config.neck)
        self.head = YoloHead(self.neck.channels, classes, config.head)

    def loss(self, outputs: Outputs, targets: Targets, progress: float) -> dict[str, Tensor]:
        return yolo_loss(outputs, targets, self.config.head, self.config.loss)

    def decode(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        head = self.config.head
        rows, quality = anchor_rows(outputs, head.iou_aware)
        return decode_anchors(rows, quality, grid_of(outputs, head), head.alpha, _IOU_SHARE)

    def decoding(self) -> Anchors:
        head = self.config.head
        share = _IOU_SHARE if head.iou_aware else 0.0
        return Anchors(self.classes, self.strides, head.anchors_by_level, head.alpha, share)

    def output_channels(self, classes: Sequence[Hashable]) -> list[Hashable]:
        return list(channel_meanings(classes, self.config.head.iou_aware))

    def decays(self, name: str) -> bool:
        return ".norm." not in name and not (name.startswith(OUTPUTS) and name.endswith(".bias"))


build = Yolo
