"""A detector's backbone as a classifier. To the trainer it is a detector of whole pictures."""

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn
from paddle.nn.initializer import Normal

from picodet.config import PicoDetConfig
from picodet.model import PicoDet
from ppcommon.graph.tracer import tracing
from ppcommon.layers.conv import BiasedConv, ConvBN
from ppcommon.layers.model import Model, Outputs, Targets
from ppcommon.ops import maps
from ppcommon.ops.activation import HSWISH

_FEATURES = 1024
_SMOOTHING = 0.1


class _Head(nn.Layer):
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.widen = ConvBN(channels, _FEATURES, 1, HSWISH)
        self.logits = BiasedConv(_FEATURES, classes, start=Normal(std=0.01))

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        return [self.logits(maps.global_mean(self.widen(features[-1])))]


class Classifier(Model):
    def __init__(self, config: PicoDetConfig, classes: int) -> None:
        super().__init__()
        self.size = config.size
        self.backbone, self.neck = PicoDet(config, 1).backbone, nn.Identity()
        with tracing(self.backbone, config.size) as picture:  # a search may have cut it
            found = [x for x in self.backbone(picture) if x is not None]
        self.backbone.train()
        self.neck.strides = self.backbone.strides
        self.strides = (self.backbone.strides[len(found) - 1],)
        self.head = _Head(found[-1].shape[3], classes)

    def loss(self, outputs: Outputs, targets: Targets, progress: float) -> dict[str, Tensor]:
        logits = outputs[0].raw.flatten(1)
        truth = F.label_smooth(F.one_hot(targets.classes[:, 0], logits.shape[1]), None, _SMOOTHING)
        each = -(truth * F.log_softmax(logits)).sum(axis=1)
        return {"class": (each * targets.weights[:, 0]).mean()}

    def decode(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        scores = F.softmax(outputs[0].raw.flatten(1)).unsqueeze(1)
        whole = paddle.to_tensor([0.0, 0.0, *self.size[::-1]], "float32")
        return whole.expand([len(scores), 1, 4]), scores

    def decays(self, name: str) -> bool:
        return ".norm." not in name
