"""Each version of a checkpoint's metadata, brought to the next.

Once a version is released, its migration never changes: add another, and a file to tests/stored.
"""

from ppcommon.runtime.migrations import card_to_2
from ppcommon.versions import Tree, Versions

_PLAIN_STEPS = {"backbone_rate": 1.0, "frozen_norm": False}
_NO_SCENES = {
    "turn": False,
    "mosaic": 0.0,
    "mosaic_until": 0.8,
    "zoom": 0.0,
    "zoom_range": [0.4, 1.5],
    "clutter": 0.0,
}


def _to_2(parts: Tree) -> Tree:
    card, origin = card_to_2(parts["card"], trained=bool(parts["trainer"]))
    resizing = {"fit": "stretch", "interpolation": "bicubic"}
    config = parts["config"] | resizing | {"tile": None}
    for name in ("finetune", "paper"):
        augment = config[name]["augment"] | _NO_SCENES
        config[name] = config[name] | _PLAIN_STEPS | {"augment": augment}
    if card["family"] == "picodet":
        config["head"] = config["head"] | {"strides": []}
        config["cuts"] = {"skipped": [], "widths": {}, "kernels": {}}
    else:
        config["backbone"] = config["backbone"] | {"scale": 0.5}
        # The short neck passed over these two switches.
        unused = {"coord_conv": False, "spp": False} if config["neck"]["kind"] == "short" else {}
        config["neck"] = config["neck"] | unused | {"coord_end": 1.0}
    if trainer := parts["trainer"]:
        trainer = trainer | {
            "settings": trainer["settings"]
            | {"keep": [], "teacher": None, "backgrounds": None, "tile": None, "classes": None},
            "stepper": trainer["stepper"]
            | {"position": trainer["stepper"]["steps"], "good_steps": 0},
            "seconds": 0.0,
        }
    added = {"origin": origin, "grids": {}}
    return parts | added | {"card": card | resizing, "config": config, "trainer": trainer}


CHECKPOINTS = Versions("checkpoint", [_to_2])
