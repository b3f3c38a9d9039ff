"""The names of PaddleDetection's PicoDet weights, as ours."""

from ppcommon.arrays import Weights
from ppcommon.renaming import Rule, renamed

_NOT_WEIGHTS = r"\.scale_reg$|distribution_project"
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
    (r"\.dwconv\.", ".depthwise."),
    (r"\.pwconv\.", ".pointwise."),
    (r"\.bn1\.", ".depthwise.norm."),
    (r"\.bn2\.", ".pointwise.norm."),
    (r"\.conv_feat\.cls_conv_dw(\d\.\d)\.", r".towers.\1.depthwise."),
    (r"\.conv_feat\.cls_conv_pw(\d\.\d)\.", r".towers.\1.pointwise."),
    (r"\.head_cls(\d)\.", r".outputs.\1."),
]


def convert(arrays: Weights) -> Weights:
    return renamed(arrays, _NOT_WEIGHTS, _RULES)
