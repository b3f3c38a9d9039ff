"""PicoDet, assembled from its config."""

from collections.abc import Callable, Hashable, Sequence

from paddle import Tensor, nn

from picodet.backbones.esnet import ESNet
from picodet.backbones.lcnet import LCNet
from picodet.backbones.shufflenet_v2 import ShuffleNetV2
from picodet.config import Backbone, PicoDetConfig
from picodet.head import AlignedHead, PicoHead
from picodet.loss import picodet_loss
from picodet.neck import CrossStage, PathAggregation, PlainPan, two_separables
from picodet.priors import BINS, BOX_CHANNELS, boxes_of
from ppcommon.config import Cuts
from ppcommon.layers.mobilenet_v3 import MobileNetV3
from ppcommon.layers.model import Model, Outputs, Targets
from ppcommon.layers.priors import priors_of
from ppcommon.ops import rows
from ppcommon.ops.activation import HSWISH, Activation
from ppcommon.pruning.cutting import cut
from ppcommon.runtime.decoding import Bins

_ACTIVATIONS = {
    "hswish": HSWISH,
    "leaky": Activation("leaky", 0.02),
    "leaky-0.01": Activation("leaky", 0.01),
}
_BACKBONES: dict[str, Callable[[Backbone], nn.Layer]] = {
    "esnet": lambda config: ESNet(config.scale, config.ratios, _ACTIVATIONS[config.activation]),
    "shufflenet-v2": lambda config: ShuffleNetV2(_ACTIVATIONS[config.activation]),
    "lcnet": lambda config: LCNet(config.scale),
    "mobilenet-v3": lambda config: MobileNetV3(config.scale),
    "mobilenet-v3-timm": lambda config: MobileNetV3(config.scale, timm=True),
}
_MERGES = {"csp-pan": CrossStage, "lc-pan": two_separables}


def build_backbone(config: Backbone) -> nn.Layer:
    return _BACKBONES[config.kind](config)


class PicoDet(Model):
    config: PicoDetConfig

    def __init__(self, config: PicoDetConfig, classes: int) -> None:
        super().__init__()
        self.config = config
        self.classes, self.strides = classes, config.strides
        neck, activation = config.neck, _ACTIVATIONS[config.neck.activation]
        self.backbone = build_backbone(config.backbone)
        inputs = self.backbone.channels, self.backbone.strides
        if neck.kind == "plain":
            self.neck = PlainPan(*inputs, neck.width)
        else:
            self.neck = PathAggregation(
                *inputs, neck.width, neck.levels, activation, _MERGES[neck.kind]
            )
        head = AlignedHead if config.head.aligned else PicoHead
        self.head = head(neck.width, config.head.depth, len(self.strides), classes, activation)
        if config.cuts != Cuts():
            cut(self, config.cuts)

    def loss(self, outputs: Outputs, targets: Targets, progress: float) -> dict[str, Tensor]:
        return picodet_loss(outputs, targets, self.config.loss, self.config.head.aligned, progress)

    def decode(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        widths = [self.classes, BOX_CHANNELS] + [1] * self.config.head.aligned
        logits, bins, *alignment = rows.split(
            rows.from_maps([level.raw for level in outputs]), widths
        )
        scores = rows.sigmoid(logits)
        if alignment:
            scores = rows.power(scores * rows.sigmoid(alignment[0]), 0.5)
        return boxes_of(bins, priors_of(outputs)), scores

    def decoding(self) -> Bins:
        return Bins(self.classes, self.strides, BINS, self.config.head.aligned)

    def output_channels(self, classes: Sequence[Hashable]) -> list[Hashable]:
        return [*(("class", name) for name in classes), *range(BOX_CHANNELS)]

    def decays(self, name: str) -> bool:
        if name.startswith("backbone.") and self.config.backbone.kind.startswith("mobilenet"):
            return False
        in_lc_merge = self.config.neck.kind == "lc-pan" and name.startswith(
            ("neck.top_down", "neck.bottom_up")
        )
        return ".norm." not in name or (
            name.startswith(("neck.", "head.alignments.")) and not in_lc_merge
        )


build = PicoDet
