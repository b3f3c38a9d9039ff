"""From a trained detector to a supernet that computes the same function."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

import numpy as np
import paddle

from ppcommon.arrays import Array, Weights
from ppcommon.data.loader import Batch
from ppcommon.graph.passes.channel_groups import Group, Wiring, wiring_of
from ppcommon.graph.tracer import trace
from ppcommon.layers.model import Model
from ppcommon.training.objectives import on_device

_ANY_SIZE = (64, 64)  # channels are wired alike at every size


def widened(model: Model, wide: Model, batches: Iterable[Batch]) -> Weights:
    """Weights for `wide`. In each group the most important of `model`'s channels come first.

    The added channels keep their random weights, and nothing reads them until training says so.
    """
    old, new = model.arrays(), wide.arrays()
    wiring, wide_wiring = (wiring_of(trace(m, _ANY_SIZE, decoded=False)) for m in (model, wide))
    importance = _importance(model, wiring, batches)

    def order(group: Group) -> Array:
        return np.arange(group.size) if group.pinned else np.argsort(-importance[group])

    for name, array in old.items():
        sources, targets = [], []
        for groups, wider in zip(wiring[name].axes, wide_wiring[name].axes, strict=True):
            sources.append(
                np.concatenate([start + order(group) for start, group in _placed(groups)])
            )
            pairs = zip(_placed(wider), groups, strict=True)
            targets.append(np.concatenate([start + np.arange(g.size) for (start, _), g in pairs]))
        new[name][targets[0]] = 0
        new[name][np.ix_(*targets)] = array[np.ix_(*sources)]
    return new


def _importance(
    model: Model, wiring: dict[str, Wiring], batches: Iterable[Batch]
) -> dict[Group, Array]:
    """For each channel, the squared first-order change in the loss if nothing read it."""
    totals: dict[Group, Array] = defaultdict(lambda: np.zeros(1))
    model.train()
    for batch in batches:
        model.clear_gradients()
        images, targets = on_device(batch)
        paddle.add_n(list(model.loss(model(images), targets, 1.0).values())).backward()
        changes: dict[Group, Array] = defaultdict(lambda: np.zeros(1))
        for name, weight in model.named_parameters():
            for groups in wiring[name].axes[1:]:
                columns = (weight.numpy() * weight.grad.numpy()).sum(axis=(0, 2, 3))
                for start, group in _placed(groups):
                    changes[group] = changes[group] + columns[start : start + group.size]
        for group, change in changes.items():
            totals[group] = totals[group] + change**2
    return totals


def _placed(groups: list[Group]) -> Iterator[tuple[int, Group]]:
    """Each group of joined maps, with its first channel's place."""
    return zip(accumulate((group.size for group in groups), initial=0), groups, strict=False)
