"""PaddleSlim's elastic convolution, on our ops."""

from paddle import Tensor

from ppcommon.graph.passes.channel_groups import Wiring
from ppcommon.layers.conv import BiasedConv, ConvBN
from ppcommon.ops import maps
from ppcommon.ops.activation import LINEAR
from ppcommon.ops.norm import Norm
from ppcommon.slim import slim_module


class ElasticConv(slim_module("nas.ofa.layers").SuperConv2D):  # type: ignore[misc]
    """Stands in for a layer, on the leading channels of that layer's own tensors."""

    def __init__(self, layer: ConvBN | BiasedConv, wiring: Wiring) -> None:
        outputs, inputs, kernel, _ = layer.weight.shape
        super().__init__(inputs, outputs, kernel, bias_attr=False)
        self.weight, self.stride = layer.weight, layer.stride
        self.bias = getattr(layer, "bias", None)
        self.norm = getattr(layer, "norm", None)
        self.activation = getattr(layer, "activation", LINEAR)
        # Joined maps shrink each on its own. Those that can shrink are of equal width.
        self.parts = [
            len(groups) if len({group.size for group in groups}) == 1 else 1
            for groups in wiring.axes
        ]
        self.active: list[int] | None = layer.weight.shape  # None if the child lacks this layer

    def get_active_filter(self, in_nc: int, out_nc: int, kernel_size: int) -> Tensor:
        if max(self.parts) == 1:
            return super().get_active_filter(in_nc, out_nc, kernel_size)
        weight = self.weight
        for axis, (parts, count) in enumerate(zip(self.parts, (out_nc, in_nc), strict=False)):
            weight = _leading(weight, count, parts, axis)
        return weight

    def tensors(self) -> tuple[Tensor, Tensor | None]:
        assert self.active
        outputs, inputs, kernel, _ = self.active
        bias = None if self.bias is None else _leading(self.bias, outputs, self.parts[0])
        return self.get_active_filter(inputs, outputs, kernel), bias

    def active_norm(self) -> Norm | None:
        """Its statistics are views, so a pass in training updates the supernet's."""
        if self.norm is None or self.active is None:
            return None
        state = self.norm.state()
        return Norm(*(_leading(tensor, self.active[0]) for tensor in state[:4]), *state[4:])

    def forward(self, x: Tensor) -> Tensor:
        if self.active is None:
            return x
        (weight, bias), norm = self.tensors(), self.active_norm()
        return maps.conv(
            x, weight, stride=self.stride, bias=bias, norm=norm, activation=self.activation
        )


def _leading(tensor: Tensor, count: int, parts: int = 1, axis: int = 0) -> Tensor:
    """`count` entries along `axis`: as many from the start of each of its equal parts."""
    shape = tensor.shape
    if shape[axis] == count:
        return tensor
    before, after, whole = shape[:axis], shape[axis + 1 :], (slice(None),) * axis
    if parts == 1:
        return tensor[(*whole, slice(count))]
    apart = tensor.reshape([*before, parts, -1, *after])
    return apart[(*whole, slice(None), slice(count // parts))].reshape([*before, count, *after])
