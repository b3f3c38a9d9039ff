"""Giving a newly built model the shape that its config's `cuts` describe."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn.initializer import Assign

from ppcommon.config import Cuts
from ppcommon.errors import UserError, suggestion
from ppcommon.layers.model import Model, part_of
from ppcommon.pruning.wiring import Channel, Wiring, wiring_of

_ANY_SIZE = (64, 64)  # channels are wired alike at every size


class Absent(nn.Layer):
    """Stands where a part was cut out. Ops pass its None on, and a join leaves it out."""

    def forward(self, *_: Tensor) -> None:
        return None


def cut(model: Model, cuts: Cuts) -> None:
    """Whatever no output needs afterwards goes too."""
    layers = dict(model.named_sublayers())
    for name in cuts.skipped:
        _check("skipped", name, layers)
        if any(getattr(each, "stride", 1) > 1 for each in layers[name].sublayers(True)):
            raise UserError(f"cuts.skipped: the model needs {name}, which shrinks its map.")
        _put(model, name, nn.Identity())
    wiring = _wiring(model)
    for name in cuts.widths:
        _check("widths", name, wiring.groups)
    for name in cuts.kernels:
        _check("kernels", name, layers)
    for name, convolution in wiring.convolutions.items():
        inputs, outputs = (
            _count(side, wiring, cuts.widths) for side in (convolution.inputs, convolution.outputs)
        )
        kernels = [kernel for part, kernel in cuts.kernels.items() if _within(name, part)]
        kernel = min([convolution.kernel, *kernels])
        if not inputs or not outputs:
            _put(model, name, Absent())
        else:
            _shrink(layers[name], [outputs, 1 if convolution.depthwise else inputs, kernel, kernel])
    _remove_all_but(model, {n for n in wiring.convolutions if _has_weights(model, n)})
    _remove_all_but(model, set(_wiring(model).convolutions))
    model.train()


def _wiring(model: Model) -> Wiring:
    try:
        wiring = wiring_of(model, _ANY_SIZE)
    except (AttributeError, TypeError, ValueError, IndexError):
        raise UserError("The config's `cuts` take out something that the model needs.") from None
    for name, each in wiring.convolutions.items():
        if part_of(model, name).weight.shape[1] != (1 if each.depthwise else len(each.inputs)):
            raise UserError(f"The config's `cuts` leave {name} with inputs that do not fit it.")
    return wiring


def _count(channels: list[Channel], wiring: Wiring, widths: Mapping[str, int]) -> int:
    """How many of these are left, when every maker in a group keeps the same share."""
    left = Fraction(0)
    for group, count in Counter(wiring.group_of.get(each.maker, "") for each in channels).items():
        share = Fraction(widths[group], wiring.sizes[group]) if group in widths else Fraction(1)
        if share > 1:
            raise UserError(f"cuts.widths: {group} has only {wiring.sizes[group]} channels.")
        if (count * share).denominator != 1:
            raise UserError(f"cuts.widths: {group} is halved, so its width must be even.")
        left += count * share
    return int(left)


def _shrink(layer: nn.Layer, shape: list[int]) -> None:
    """It keeps a corner of each tensor, and so starts as its own kind of layer does."""
    if layer.weight.shape == shape:
        return
    for part in layer.sublayers(include_self=True):
        for key, tensor in part.state_dict(include_sublayers=False).items():
            corner = tensor.numpy()[tuple(map(slice, shape[: tensor.ndim]))]
            if tensor.stop_gradient:
                part.register_buffer(key, paddle.to_tensor(corner))
            else:
                start = Assign(np.ascontiguousarray(corner))
                setattr(part, key, part.create_parameter(corner.shape, default_initializer=start))


def _within(name: str, part: str) -> bool:
    return f"{name}.".startswith(f"{part}.")


def _remove_all_but(layer: nn.Layer, needed: set[str], path: str = "") -> None:
    for key, part in list(layer.named_children()):
        name = path + key
        inside = any(_within(each, name) for each in needed)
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
