"""PP-YOLO, assembled from its config."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np
from paddle import Tensor, nn

from ppcommon.arrays import Array
from ppcommon.layers.mobilenet_v3 import SMALL, MobileNetV3
from ppcommon.layers.model import OUTPUTS, Model, Outputs, Targets
from ppcommon.ops.anchor_decoding import decode_anchors
from ppcommon.runtime.decoding import Anchors
from ppyolo.backbones.darknet import Darknet53
from ppyolo.backbones.resnet import ResNetVd
from ppyolo.config import Backbone, YoloConfig
from ppyolo.head import BOX_FIELDS, YoloHead, anchor_rows, channel_meanings, grid_of
from ppyolo.loss import yolo_loss
from ppyolo.neck import TopDown

IOU_SHARE = 0.4  # of the confidence, as an exponent
_STEADY_INPUTS = 64  # the most that a box's output can have, and learn at the whole rate
_OFFSET_RATE = 0.05
_SOFT_START = 0.2  # of He's deviation, so that the first boxes are near their anchors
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
        return decode_anchors(rows, quality, grid_of(outputs, head), head.alpha, IOU_SHARE)

    def decoding(self) -> Anchors:
        head = self.config.head
        share = IOU_SHARE if head.iou_aware else 0.0
        return Anchors(self.classes, self.strides, head.anchors_by_level, head.alpha, share)

    def output_channels(self, classes: Sequence[Hashable]) -> list[Hashable]:
        return list(channel_meanings(classes, self.config.head.iou_aware))

    def rate_shares(self) -> Mapping[str, Array | float]:
        """AdamW moves every weight about as far, so an output that no BatchNorm follows moves as
        the number of its inputs. At the whole rate, sizes swing by a factor of e for half of a
        short run, and deformable taps wander off the map."""
        fields = channel_meanings(range(self.classes), self.config.head.iou_aware)
        of_box = np.array([field in BOX_FIELDS for _, field in fields])
        shares: dict[str, Array | float] = {}
        for name, weight in self.named_parameters():
            if name.endswith(".offsets.weight"):
                shares[name] = _OFFSET_RATE
            elif name.startswith(OUTPUTS) and name.endswith(".weight"):
                shares[name] = np.where(of_box, min(1, _STEADY_INPUTS / weight.shape[1]), 1)
        return shares

    def soften_start(self) -> None:
        for output in self.head.outputs:
            output.weight.set_value(output.weight * _SOFT_START)

    def decays(self, name: str) -> bool:
        return ".norm." not in name and not (name.startswith(OUTPUTS) and name.endswith(".bias"))


build = Yolo
