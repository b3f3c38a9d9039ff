"""The largest model of a space, made able to run as any of its children."""

from collections.abc import Iterable

import paddle

from picodet.nas.child import Child
from picodet.nas.supernet.elastic import ElasticConv
from picodet.nas.supernet.layout import Layout
from ppcommon.arrays import Array, Weights
from ppcommon.layers.conv import BiasedConv, ConvBN, statistics_of
from ppcommon.layers.model import Model
from ppcommon.ops.norm import MOMENTUM


class Supernet:
    """Changes `model` in place. Its tensors and their names stay, so its checkpoint is ordinary."""

    def __init__(self, model: Model, layout: Layout) -> None:
        self.model, self.layout = model, layout
        self.layers: dict[str, ElasticConv] = {}
        layers = dict(model.named_sublayers())
        for name, layer in layers.items():
            if isinstance(layer, ConvBN | BiasedConv):
                self.layers[name] = ElasticConv(layer, layout.wiring[f"{name}.weight"])
                parent, _, key = name.rpartition(".")
                layers[parent].add_sublayer(key, self.layers[name])

    def select(self, child: Child) -> None:
        shapes = self.layout.shapes(child)
        for name, layer in self.layers.items():
            layer.active = shapes.get(f"{name}.weight")

    def recalibrate(self, batches: Iterable[Array]) -> None:
        """Measure the selected child's BatchNorm statistics anew, and leave it ready to evaluate."""
        statistics, count = statistics_of(self.model), 0
        self.model.train()
        with paddle.no_grad():
            for tensor in statistics:
                tensor.zero_()
            for images in batches:
                self.model(paddle.to_tensor(images))
                count += 1
            for tensor in statistics:  # a running average from zero falls short by this much
                tensor.scale_(1 / (1 - MOMENTUM**count))
        self.model.eval()

    def weights(self) -> Weights:
        """The selected child's, for an ordinary model of its config."""
        tensors = {}
        for name, layer in self.layers.items():
            if layer.active:
                tensors[f"{name}.weight"], bias = layer.tensors()
                if norm := layer.active_norm():
                    fields = zip(norm._fields[:4], norm, strict=False)
                    tensors |= {f"{name}.norm.{field}": tensor for field, tensor in fields}
                else:
                    tensors[f"{name}.bias"] = bias
        return {name: t.detach().contiguous().clone().numpy() for name, t in tensors.items()}
