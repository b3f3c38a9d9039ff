"""Reading ncnn's list of layers."""

import re
from pathlib import Path
from typing import NamedTuple


class NcnnLayer(NamedTuple):
    type: str
    name: str
    inputs: list[str]
    outputs: list[str]
    settings: dict[int, str]

    def integer(self, key: int, default: int = 0) -> int:
        return int(self.settings.get(key, default))


def read_layers(path: Path) -> list[NcnnLayer]:
    layers = []
    for line in path.read_text().strip().splitlines()[2:]:
        kind, name, input_count, output_count, *rest = line.split()
        middle, end = int(input_count), int(input_count) + int(output_count)
        settings = {int(key): value for key, value in (each.split("=") for each in rest[end:])}
        layers.append(NcnnLayer(kind, name, rest[:middle], rest[middle:end], settings))
    return layers


def output_names(layers: list[NcnnLayer]) -> list[str]:
    """The blobs that nothing reads, as an export orders them: boxes and scores, or by level."""
    read = {blob for layer in layers for blob in layer.inputs}
    unread = [blob for layer in layers for blob in layer.outputs if blob not in read]
    # An export may leave the padding of a sliced blob unread.
    named = [blob for blob in unread if re.fullmatch(r"boxes|scores|level_\d+", blob)]
    return sorted(named or unread, key=lambda name: (len(name), name))


def kinds_of(layers: list[NcnnLayer]) -> list[str]:
    """All from a global pooling to the product that it scales counts as squeeze-excite."""
    kinds, pooled = [], set[str]()
    for layer in layers:
        kind = layer.type
        if (kind == "Pooling" and layer.integer(4)) or pooled.intersection(layer.inputs):
            if kind == "Pooling" or pooled.issuperset(layer.inputs):
                pooled.update(layer.outputs)
            kind = "squeeze-excite"
        elif kind.startswith("Convolution"):
            kind += f" {layer.integer(1)}x{layer.integer(1)}/{layer.integer(3, 1)}"
            kind += " int8" if layer.integer(8) else ""
        kinds.append(kind)
    return kinds
