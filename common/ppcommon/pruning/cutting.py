"""Giving a newly built model the shape that its config's `cuts` describe."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction

from paddle import Tensor, nn

from ppcommon.config import Cuts
from ppcommon.errors import UserError, suggestion
from ppcommon.layers.conv import BiasedConv, ConvBN
from ppcommon.layers.model import Model, part_of
from ppcommon.pruning.wiring import Channel, Convolution, Wiring, wiring_of

_ANY_SIZE = (64, 64)  # channels are wired alike at every size


class Absent(nn.Layer):
    """Stands where a part was cut out. Ops pass its None on, and a join leaves it out."""

    def forward(self, *_: Tensor) -> None:
        return None


def cut(model: Model, cuts: Cuts) -> None:
    """Whatever no output needs afterwards goes too. The layers that change start at random."""
    layers = dict(model.named_sublayers())
    for name in cuts.skipped:
        _check("skipped", name, layers)
        _put(model, name, nn.Identity())
    wiring = wiring_of(model, _ANY_SIZE)
    for name in cuts.widths:
        _check("widths", name, wiring.groups)
    for name in cuts.kernels:
        _check("kernels", name, {n: c for n, c in wiring.convolutions.items() if c.depthwise})
    for name, convolution in wiring.convolutions.items():
        inputs, outputs = (
            _count(side, wiring, cuts.widths) for side in (convolution.inputs, convolution.outputs)
        )
        kernel = cuts.kernels.get(name, convolution.kernel)
        _put(model, name, _resized(layers[name], convolution, inputs, outputs, kernel))
    _remove_all_but(model, {n for n in wiring.convolutions if _has_weights(model, n)})
    _remove_all_but(model, set(wiring_of(model, _ANY_SIZE).convolutions))
    model.train()


def _count(channels: list[Channel], wiring: Wiring, widths: Mapping[str, int]) -> int:
    """How many of these are left, when every maker in a group keeps the same share."""
    left = Fraction(0)
    for group, count in Counter(wiring.group_of.get(each.maker) for each in channels).items():
        share = Fraction(widths[group], wiring.sizes[group]) if group in widths else Fraction(1)
        if (count * share).denominator != 1:
            raise UserError(f"cuts.widths: {group} is halved, so its width must be even.")
        left += count * share
    return int(left)


def _resized(layer: nn.Layer, was: Convolution, inputs: int, outputs: int, kernel: int) -> nn.Layer:
    if not inputs or not outputs:
        return Absent()
    if (inputs, outputs, kernel) == (len(was.inputs), len(was.outputs), was.kernel):
        return layer
    if isinstance(layer, BiasedConv):
        resized = BiasedConv(inputs, outputs, kernel, was.stride)
        if outputs == len(was.outputs):  # a head's first scores are in it
            resized.bias = layer.bias
        return resized
    return ConvBN(inputs, None if was.depthwise else outputs, kernel, layer.activation, was.stride)


def _remove_all_but(layer: nn.Layer, needed: set[str], path: str = "") -> None:
    for key, part in list(layer.named_children()):
        name = path + key
        inside = any(f"{each}.".startswith(f"{name}.") for each in needed)
        if isinstance(part, nn.LayerList) or (inside and name not in needed):
            _remove_all_but(part, needed, f"{name}.")
        elif not inside and not isinstance(part, nn.Identity):
            layer.add_sublayer(key, Absent())


def _has_weights(model: nn.Layer, name: str) -> bool:
    return not isinstance(part_of(model, name), Absent)


def _put(model: nn.Layer, name: str, layer: nn.Layer) -> None:
    parent, _, key = name.rpartition(".")
    part_of(model, parent).add_sublayer(key, layer)


def _check(key: str, name: str, known: Mapping[str, object]) -> None:
    if name not in known:
        raise UserError(f"cuts.{key} cannot change '{name}'. {suggestion(name, known)}")
