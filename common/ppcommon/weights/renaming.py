"""Turning other projects' weight names into ours by ordered rules."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
Rule = tuple[str, str | Callable[[re.Match[str]], str]]

MOBILENET_V3: list[Rule] = [
    (r"^backbone\.conv1\.(conv|bn)\.", r"backbone.stem.\1."),
    (
        r"^backbone\.conv(\d+)\.(expand_conv|bottleneck_conv|linear_conv|mid_se)\.",
        lambda m: f"backbone.blocks.{int(m[1]) - 2}.{m[2]}.",
    ),
    (r"\.expand_conv\.", ".expand."),
    (r"\.bottleneck_conv\.", ".depthwise."),
    (r"\.linear_conv\.", ".project."),
]

# How PaddleDetection's many layer classes name the parts that we have one class for.
_SHARED: list[Rule] = [
    (r"\.(_se|se|mid_se)\.conv1\.", ".excite.down."),
    (r"\.(_se|se|mid_se)\.conv2\.", ".excite.up."),
    (r"(\._?conv)+\.weight$", ".weight"),
    (r"(\.conv)*\.(_?batch_norm|bn|norm)\.", ".norm."),
    (r"\._(mean|variance)$", r".\1"),
    (r"\.running_mean$", ".mean"),
    (r"\.running_var$", ".variance"),
]


def renamed(arrays: dict[str, T], discard: str, rules: Sequence[Rule]) -> dict[str, T]:
    """The arrays under our names, without those whose name matches `discard`."""
    result: dict[str, T] = {}
    for theirs, array in arrays.items():
        if re.search(discard, theirs):
            continue
        name = theirs
        for pattern, replacement in [*rules, *_SHARED]:
            name = re.sub(pattern, replacement, name)
        # A clash keeps its own name, to be reported as unknown instead of vanishing.
        result[f"{theirs} (a second {name})" if name in result else name] = array
    return result
