"""How far a model's detections have moved from those that it should give."""

from typing import Any

Decoded = tuple[Any, Any]  # boxes [N, P, 4] and scores [N, P, C]: both arrays, or both tensors


def harm(wanted: Decoded, found: Decoded) -> tuple[Any, Any]:
    """The squared changes in scores; and in likely boxes, as shares of their size."""
    (boxes, scores), (other_boxes, other_scores) = wanted, found
    sizes, change = boxes[..., 2:] - boxes[..., :2] + 8, 4 * (other_boxes - boxes)
    moved = ((change[..., :2] / sizes) ** 2 + (change[..., 2:] / sizes) ** 2).sum(axis=2)
    return ((other_scores - scores) ** 2).sum(), (likelihoods(scores) * moved).sum()


def likelihoods(scores: Any) -> Any:
    """How much each prior's box counts."""
    return scores.max(axis=2) ** 2
