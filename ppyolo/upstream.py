"""PaddleDetection's PP-YOLO weights, and timm's ResNet-D, under our names."""

import numpy as np

from ppcommon.arrays import Weights
from ppcommon.weights.renaming import MOBILENET_V3, Rule, renamed

_RESNET: list[Rule] = [
    (r"^backbone\.conv1\.conv1_(\d)\.", lambda m: f"backbone.stem.{int(m[1]) - 1}."),
    (r"\.res(\d)\.res\d([a-z])\.", lambda m: f".stages.{int(m[1]) - 2}.{ord(m[2]) - ord('a')}."),
    (r"\.branch2([abc])\.", lambda m: f".branch.{'abc'.index(m[1])}."),
    (r"\.short\.", ".shortcut."),
    (r"\.conv_offset\.", ".offsets."),
]
_TIMM_RESNET: list[Rule] = [
    (r"^backbone\.conv1\.([036])\.", lambda m: f"backbone.stem.{int(m[1]) // 3}."),
    (r"^backbone\.conv1\.([14])\.", lambda m: f"backbone.stem.{int(m[1]) // 3}.norm."),
    (r"^backbone\.bn1\.", "backbone.stem.2.norm."),
    (r"\.layer(\d)\.(\d+)\.conv(\d)\.", lambda m: f".layer{m[1]}.{m[2]}.branch.{int(m[3]) - 1}."),
    (
        r"\.layer(\d)\.(\d+)\.bn(\d)\.",
        lambda m: f".layer{m[1]}.{m[2]}.branch.{int(m[3]) - 1}.norm.",
    ),
    (r"\.layer(\d)\.", lambda m: f".stages.{int(m[1]) - 1}."),
    (r"\.downsample\.1\.", ".shortcut."),
    (r"\.downsample\.2\.", ".shortcut.norm."),
]
# Upstream's stages end with the next one's downsampling; ours begin with their own.
_DARKNET: list[Rule] = [
    (r"^backbone\.conv0\.", "backbone.stem."),
    (r"\.downsample0\.conv_bn_layer\.", ".stages.0.0."),
    (r"\.stage\.(\d)\.downsample\.conv_bn_layer\.", lambda m: f".stages.{int(m[1]) + 1}.0."),
    (
        r"\.stage\.(\d)\.(?:basicblock|stage\.\d\.)(\d)\.conv(\d)\.",
        lambda m: f".stages.{m[1]}.{int(m[2]) + 1}.branch.{int(m[3]) - 1}.",
    ),
]
_NECK_AND_HEAD: list[Rule] = [
    (r"^neck\.spp\.", "neck.bodies.0.spp."),
    (r"\.conv_module\.yolo_block\.\d\.(\d)\.", r".conv_module.conv\1."),
    (r"\.yolo_block\.(\d)\.conv_module\.(yolo_block\.\d\.)?", r".bodies.\1."),
    (r"\.yolo_block\.(\d)\.tip\.", r".tips.\1."),
    (r"\.yolo_transition\.", ".transitions."),
    (r"\.spp\.", ".spp.project."),
    (r"^yolo_head\.yolo_output\.", "head.outputs."),
]


def convert(arrays: Weights) -> Weights:
    rules = [*_RESNET, *_TIMM_RESNET, *_DARKNET, *MOBILENET_V3, *_NECK_AND_HEAD]
    weights = renamed(arrays, r"\.num_batches_tracked$", rules)
    for name, kernel in list(weights.items()):
        # Every width is a multiple of 8, so two more inputs are CoordConv's coordinates.
        if name.startswith("neck.") and kernel.ndim == 4 and kernel.shape[1] % 8 == 2:
            weights[name] = np.ascontiguousarray(kernel[:, :-2])
            weights[name.removesuffix("weight") + "position"] = np.ascontiguousarray(kernel[:, -2:])
    return weights
