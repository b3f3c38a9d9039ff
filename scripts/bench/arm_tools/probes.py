"""Small graphs whose layers all differ in shape, for fitting prices."""

from random import Random

import paddle

import picodet
from ppcommon.arrays import Size
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Value
from ppcommon.graph.tracer import trace
from ppcommon.ops.activation import HSWISH, LEAKY, LINEAR, RELU, Activation

from .graphs import centred_image, conv, excited

# The input's height and width, and the stem's channels.
_STARTS = (
    *((96, 96, 32), (96, 160, 12), (128, 224, 24), (160, 128, 16), (192, 96, 20)),
    *((224, 192, 8), (96, 352, 24), (288, 160, 16), (128, 416, 8), (256, 320, 24)),
)
# For the decoding of boxes, and for v2's head: a config, an input, and a number of classes.
_MODELS = (
    ("picodet-s-320", (96, 160), 80),
    ("picodet-s-320", (224, 160), 3),
    ("picodet-table2-1-base", (192, 256), 6),
    ("picodet-v2-xs-320", (128, 128), 20),
    ("picodet-v2-xs-320", (160, 224), 1),
)
_LARGEST_PRODUCT = 2_500_000  # multiply-adds of one layer: emulation is slow


def probes() -> list[Graph]:
    return drawn() + [_decoding(*each) for each in _MODELS]


def drawn() -> list[Graph]:
    return [_Probe(seed).graph(*start) for seed, start in enumerate(_STARTS)]


def _decoding(name: str, size: Size, classes: int) -> Graph:
    paddle.seed(0)  # counts are kept by the content of the file
    narrow = {"backbone.scale": 0.25, "neck.width": 16, "head.depth": 1}
    return trace(picodet.FAMILY.build(picodet.FAMILY.config(name, narrow), classes), size)


class _Probe:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)

    def graph(self, height: int, width: int, stem: int) -> Graph:
        x = conv(centred_image(height, width), stem, 3, 2, self.activation())
        x, outputs = nodes.MaxPool(3, 2)(x), []
        for level in range(5):
            units = [self.separable, self.ghost, self.separable] if level else []
            for unit in units:
                x = unit(self.pointwise(x))
            halved = [self.depthwise(y, 2) for y in (x, self.pointwise(x))]
            # Not linear, or Lite might make one layer of it and the next.
            coarser = self.pointwise(nodes.Concat(0)(*halved), HSWISH)
            if level:
                outputs.append(self.head(self.merged(x, coarser)))
            x = coarser
        return Graph({f"level_{index}": y for index, y in enumerate(outputs)})

    def activation(self) -> Activation:
        return self.random.choice([HSWISH] * 4 + [LINEAR, LINEAR, RELU, LEAKY])

    def pointwise(self, x: Value, activation: Activation | None = None) -> Value:
        _, height, width = x.shape
        most = min(384, int((_LARGEST_PRODUCT / (height * width)) ** 0.5))
        outputs = self.random.randrange(8, max(most, 16) + 1, self.random.choice([4, 8]))
        return conv(x, outputs, 1, 1, activation or self.activation())

    def depthwise(self, x: Value, stride: int) -> Value:
        return conv(x, None, self.random.choice([3, 5]), stride, self.activation())

    def separable(self, x: Value) -> Value:
        return self.depthwise(x, 1)

    def ghost(self, x: Value) -> Value:
        half = x.shape[0] // 2
        kept, changed = nodes.Split(0, (half, half)).node(x).outputs
        changed = self.pointwise(changed)
        both = nodes.Concat(0)(changed, self.depthwise(changed, 1))
        both = excited(both, self.random.randrange(4, both.shape[0] // 4 + 1))
        return nodes.Interleave()(kept, conv(both, half, 1, 1, HSWISH))

    def merged(self, x: Value, coarser: Value) -> Value:
        if x.shape[1] % 2 or x.shape[2] % 2:
            return x
        if self.random.random() < 0.3:
            alike = conv(coarser, x.shape[0], 1, 1, LINEAR)
            return nodes.ADD(x, nodes.Upsample("bilinear")(alike))
        return self.pointwise(nodes.Concat(0)(nodes.Upsample()(coarser), x))

    def head(self, x: Value) -> Value:
        return conv(self.depthwise(x, 1), 32 + self.random.randint(1, 24), 1, 1, LINEAR)
