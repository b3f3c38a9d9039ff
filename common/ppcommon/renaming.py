"""Turning other projects' weight names into ours by ordered rules."""

import re
from collections.abc import Callable, Sequence

Rule = tuple[str, str | Callable[[re.Match[str]], str]]

# How PaddleDetection's many layer classes name the parts that we have one class for.
_SHARED: list[Rule] = [
    (r"\.(_se|se|mid_se)\.conv1\.", ".excite.down."),
    (r"\.(_se|se|mid_se)\.conv2\.", ".excite.up."),
    (r"(\._?conv)+\.weight$", ".weight"),
    (r"(\.conv)*\.(_?batch_norm|bn|norm)\.", ".norm."),
    (r"\._(mean|variance)$", r".\1"),
]


def renamer(discard: str, rules: Sequence[Rule]) -> Callable[[str], str | None]:
    """A function from their name to ours, which gives None for names that match `discard`."""

    def our_name(name: str) -> str | None:
        if re.search(discard, name):
            return None
        for pattern, replacement in [*rules, *_SHARED]:
            name = re.sub(pattern, replacement, name)
        return name

    return our_name
