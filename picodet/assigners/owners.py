"""From each object's chosen priors to each prior's object."""

import paddle
from paddle import Tensor


def owners_of(priors: Tensor, chosen: Tensor, preferred: Tensor) -> Tensor:
    """Each prior's object, or −1: [N, P].

    `priors` [N, G, k] are each object's candidates, and `chosen` says which of them it takes.
    A prior that several take goes to its `preferred` [N, P] object, among all of them.
    """
    count, total = preferred.shape
    places = (priors + paddle.arange(count).reshape([count, 1, 1]) * total).flatten()
    taken = chosen.astype("float32")
    numbers = taken * paddle.arange(priors.shape[1], dtype="float32").unsqueeze(1)
    updates = paddle.stack([taken.flatten(), numbers.flatten()], axis=1)
    sums = paddle.scatter(paddle.zeros([count * total, 2]), places, updates, overwrite=False)
    takers, only = sums.reshape([count, total, 2]).unbind(2)
    owner = paddle.where(takers > 1, preferred, only.astype("int64"))
    return paddle.where(takers > 0, owner, paddle.full_like(owner, -1))


def at_own_class(rows: Tensor, classes: Tensor) -> Tensor:
    """rows [N, P, ≥ K] and classes [N, G] → [N, G, P]: every prior's value for each object's class."""
    count, _, channels = rows.shape
    wanted = (classes + paddle.arange(count).unsqueeze(1) * channels).flatten()
    return paddle.gather(rows.transpose([0, 2, 1]).flatten(0, 1), wanted).reshape(
        [*classes.shape, -1]
    )
