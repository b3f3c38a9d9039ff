"""Each version of a checkpoint's metadata, brought to the next.

Once a version is released, its migration never changes: add another, and a file to tests/stored.
"""

from ppcommon.runtime.migrations import card_to_2
from ppcommon.versions import Tree, Versions


def _to_2(parts: Tree) -> Tree:
    card, origin = card_to_2(parts["card"], trained=bool(parts["trainer"]))
    resizing = {"fit": "stretch", "interpolation": "bicubic"}
    config = parts["config"] | resizing
    if card["family"] == "picodet":
        config["head"] = config["head"] | {"strides": []}
    return parts | {"card": card | resizing, "origin": origin, "config": config}


CHECKPOINTS = Versions("checkpoint", [_to_2])
