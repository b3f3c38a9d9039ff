"""What training, evaluation and export know of a detector."""

from collections.abc import Hashable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from paddle import Tensor, nn

from ppcommon.arrays import Array, Weights
from ppcommon.config import Config
from ppcommon.errors import UserError
from ppcommon.ops import maps
from ppcommon.runtime.decoding import Decoding

PIXEL_MEAN = (123.675, 116.28, 103.53)
PIXEL_STD = (58.395, 57.12, 57.375)
OUTPUTS = "head.outputs."  # the layers whose rows depend on the classes


class Targets(NamedTuple):
    """A batch's objects, padded to the fullest picture."""

    boxes: Tensor  # [N, G, 4] in input pixels
    classes: Tensor  # [N, G] int64
    weights: Tensor  # [N, G]: 0 for padding, the mixup share or 1 for an object
    # [N, R, 4 + C]: regions, each a box and then 1 for every class that may be there unlabelled.
    # Classes from C on are labelled. None if all are, everywhere.
    unlabelled: Tensor | None = None


class Level(NamedTuple):
    """One scale of a model's outputs."""

    raw: Tensor  # the head's map
    stride: int  # input pixels from one cell to the next
    features: Tensor  # the neck's map, which the head read


Outputs = list[Level]
Grid = tuple[int, int, int]  # a level's rows, columns and stride


def grids_of(outputs: Outputs) -> tuple[Grid, ...]:
    return tuple((level.raw.shape[1], level.raw.shape[2], level.stride) for level in outputs)


def part_of(layer: nn.Layer, name: str) -> nn.Layer:
    """The sublayer of that dotted name."""
    return attrgetter(name)(layer) if name else layer


class Model(nn.Layer):
    """A backbone, a neck and a head. The neck declares the `strides` of its maps."""

    config: Config
    backbone: nn.Layer
    neck: nn.Layer
    head: nn.Layer
    strides: tuple[int, ...]  # of the neck's maps that have a head, in the head's order

    def forward(self, images: Tensor) -> Outputs:
        """Of RGB pixels [N, H, W, 3] from 0 to 255."""
        found = self.neck(self.backbone(maps.standardise(images, PIXEL_MEAN, PIXEL_STD)))
        by_stride = dict(zip(self.neck.strides, found, strict=True))
        features = [by_stride[stride] for stride in self.strides]
        return list(map(Level, self.head(features), self.strides, features))

    def at_once(self, images: Tensor) -> Outputs:
        """The same as a call, and faster on a CPU, but a layer's hooks can only pass maps to ops."""
        return maps.at_once(images, self)

    def loss(self, outputs: Outputs, targets: Targets, progress: float) -> dict[str, Tensor]:
        """Named scalars, whose sum is minimised. `progress` runs from 0 to 1 over the run."""
        raise NotImplementedError

    def decode(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        """Boxes [N, P, 4] in input pixels, and scores [N, P, K]."""
        raise NotImplementedError

    def decoding(self) -> Decoding:
        """What `decode` does, as a value for a device's library to follow."""
        raise NotImplementedError

    def output_channels(self, classes: Sequence[Hashable]) -> list[Hashable]:
        """What each channel of a raw map means, so that rows can move to a model of other classes."""
        raise NotImplementedError

    def decays(self, name: str) -> bool:
        """Whether the paper's recipe applies weight decay to this parameter."""
        raise NotImplementedError

    def rate_shares(self) -> Mapping[str, Array | float]:
        """The parameters that AdamW must move more slowly: a share of the rate, or one for each row."""
        return {}

    def soften_start(self) -> None:
        """Make new random weights suit a short run. The papers' recipes keep theirs."""

    def classes_in(self, channels: int) -> int:
        """The number of classes that gives raw maps of so many channels."""
        none, one = (len(self.output_channels(range(count))) for count in (0, 1))
        return (channels - none) // (one - none)

    def assign_backbone(self, weights: Weights, source: str) -> None:
        """Set the backbone from a classifier's, which has no offsets for deformable convolution."""
        offsets = {name: array for name, array in self.arrays().items() if ".offsets." in name}
        self.assign(offsets | weights, source, "backbone.")

    def arrays(self) -> Weights:
        # Of a view into a larger buffer, `numpy` would copy that whole buffer.
        return {name: tensor.detach().clone().numpy() for name, tensor in self.state_dict().items()}

    def assign(self, weights: Weights, source: str, part: str = "") -> None:
        """Set every weight whose name starts with `part`. Any difference in keys is an error."""
        state = {name: value for name, value in self.state_dict().items() if name.startswith(part)}
        faults = {
            "missing": [name for name in state if name not in weights],
            "unknown": [name for name in weights if name not in state],
            "of another shape": [
                f"{name} is {list(weights[name].shape)}, not {value.shape}"
                for name, value in state.items()
                if name in weights and list(weights[name].shape) != value.shape
            ],
        }
        if found := [
            f"{len(names)} {kind} ({names[0]})" for kind, names in faults.items() if names
        ]:
            raise UserError(
                f"{source} holds weights of another architecture: {'; '.join(found)}. "
                "Name the model they belong to with --model."
            )
        for name, value in state.items():
            value.set_value(weights[name])
