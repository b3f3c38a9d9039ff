"""The names of PaddleDetection's PicoDet weights, and timm's MobileNetV3, as ours."""

import numpy as np

from ppcommon.arrays import Weights
from ppcommon.weights.renaming import MOBILENET_V3, Rule, renamed

_NOT_WEIGHTS = (
    r"\.scale_reg$|distribution_project|_list\.|\.num_batches_tracked$|^backbone\.blocks\.6\."
)
_RULES: list[Rule] = [
    (r"^backbone\._conv1\.", "backbone.stem."),
    (r"^backbone\.(\d)_(\d+)\.", lambda m: f"backbone.stages.{int(m[1]) - 2}.{int(m[2]) - 1}."),
    (r"\._conv_dw_1\.", ".left_depthwise."),
    (r"\._conv_linear_1\.", ".left_project."),
    (r"\._conv_pw(_2)?\.", ".expand."),
    (r"\._conv_dw(_2)?\.", ".depthwise."),
    (r"\._conv_linear(_2)?\.", ".project."),
    (r"\._conv_dw_mv1\.", ".mix.depthwise."),
    (r"\._conv_pw_mv1\.", ".mix.pointwise."),
    (r"\.conv_t\.convs\.", ".laterals."),
    (r"\.first_top_conv\.", ".top_of_lateral."),
    (r"\.second_top_conv\.", ".top_of_output."),
    (r"\.(top_down|bottom_up)_blocks\.", r".\1."),
    (r"\.(main|short|final)_conv\.", r".\1."),
    (r"\.blocks\.0\.conv1\.", ".inner."),
    (r"\.blocks\.0\.conv2\.", ".spatial."),
    (r"^backbone\.blocks(\d)\.", lambda m: f"backbone.stages.{int(m[1]) - 2}."),
    (
        r"\.cls_align\.(\d)\.(dwconv|bn1)\.",
        lambda m: f".alignments.{m[1]}.0." + "norm." * (m[2] == "bn1"),
    ),
    (
        r"\.cls_align\.(\d)\.(pwconv|bn2)\.",
        lambda m: f".alignments.{m[1]}.1." + "norm." * (m[2] == "bn2"),
    ),
    (r"\.conv_feat\.se\.(\d)\.fc\.", r".gates.\1."),
    (r"\.conv_feat\.se\.(\d)\.conv\.", r".mixes.\1."),
    (r"\.dw_?conv\.", ".depthwise."),
    (r"\.pw_?conv\.", ".pointwise."),
    (r"\.bn1\.", ".depthwise.norm."),
    (r"\.bn2\.", ".pointwise.norm."),
    (r"\.conv_feat\.cls_conv_dw(\d\.\d)\.", r".towers.\1.depthwise."),
    (r"\.conv_feat\.cls_conv_pw(\d\.\d)\.", r".towers.\1.pointwise."),
    (r"\.head_cls(\d)\.", r".outputs.\1."),
]
# The first of our blocks in each of timm's stages. Its first block has no expansion.
_TIMM_STAGES = (0, 1, 3, 6, 10, 12)
_TIMM_MOBILENET: list[Rule] = [
    (r"^backbone\.conv_stem\.", "backbone.stem."),
    (r"^backbone\.bn1\.", "backbone.stem.norm."),
    (r"^backbone\.blocks\.0\.0\.conv_pw\.", "backbone.blocks.0.0.conv_pwl."),
    (r"^backbone\.blocks\.0\.0\.bn(\d)\.", lambda m: f"backbone.blocks.0.0.bn{int(m[1]) + 1}."),
    (
        r"^(backbone\.blocks\.\d\.\d)\.bn(\d)\.",
        lambda m: f"{m[1]}.{('expand', 'depthwise', 'project')[int(m[2]) - 1]}.norm.",
    ),
    (
        r"^backbone\.blocks\.(\d)\.(\d)\.",
        lambda m: f"backbone.blocks.{_TIMM_STAGES[int(m[1])] + int(m[2])}.",
    ),
    (r"\.conv_pw\.", ".expand."),
    (r"\.conv_dw\.", ".depthwise."),
    (r"\.conv_pwl\.", ".project."),
    (r"\.se\.conv_reduce\.", ".excite.down."),
    (r"\.se\.conv_expand\.", ".excite.up."),
]


def convert(arrays: Weights) -> Weights:
    weights = renamed(arrays, _NOT_WEIGHTS, [*_TIMM_MOBILENET, *MOBILENET_V3, *_RULES])
    # v2 has a convolution for classes and one for boxes, on the same input. Here they are one.
    for name in [name for name in weights if name.startswith("head.head_reg")]:
        both = name.replace("head_reg", "outputs.")
        if both in weights and weights[both].shape[1:] == weights[name].shape[1:]:
            weights[both] = np.concatenate([weights[both], weights.pop(name)])
    return weights
