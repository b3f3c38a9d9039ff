"""Each op's values and gradients on both sides, and the time of a depthwise convolution."""

import numpy as np
import paddle
import paddle.nn.functional as F

from ppcommon.arrays import Array
from ppcommon.training.mixed_precision import choose_gpu_batch_norm, mixed_precision
from scripts.gpu_check.cases import Case
from scripts.gpu_check.sides import difference, half_of, on, seconds_of

# Of the values and the gradients, by whether precision is mixed. A rounding that tips an activation
# or a maximum changes a whole term of the gradient.
LIMITS = {False: (1e-3, 2e-2), True: (2e-2, 0.2)}


def differences(case: Case, device: str, amp: bool) -> tuple[float, float]:
    values, gradients = _results(case, "float32", amp=False)
    with on(device):
        if device == "gpu":
            choose_gpu_batch_norm(amp)
        found = _results(case, half_of(device) if amp else "float32", amp)
    return difference(found[0], values), difference(found[1], gradients)


def _results(case: Case, first_type: str, amp: bool) -> tuple[list[Array], list[Array]]:
    """The first input is a map, and has the type that a layer before would have given it."""
    random = np.random.default_rng(0)
    inputs = [
        paddle.to_tensor(random.normal(size=shape), "float32", stop_gradient=not case.has_gradient)
        for shape in case.shapes
    ]
    with mixed_precision(amp):
        given = case.call(inputs[0].astype(first_type), *inputs[1:])
    parts = given if isinstance(given, list | tuple) else [given]
    outputs = [each.astype("float32") for each in parts]
    values = [each.numpy() for each in outputs]
    if not case.has_gradient:
        return values, []
    pulls = [paddle.to_tensor(random.normal(size=each.shape), "float32") for each in outputs]
    paddle.autograd.backward(outputs, pulls)
    return values, [each.grad.numpy() for each in inputs]


def depthwise_seconds(device: str, batch: int, stride: int, half: bool, budget: float) -> float:
    """Forward and backward, on a float16 map of PicoDet-S's neck, with any change of precision."""
    with on(device):
        x = paddle.randn([batch, 40, 40, 96]).astype(half_of(device))
        weight = paddle.randn([96, 1, 5, 5])
        x.stop_gradient = weight.stop_gradient = False
        kind = half_of(device) if half else "float32"

        def work() -> None:
            y = F.conv2d(
                x.astype(kind), weight.astype(kind), None, stride, 2, groups=96, data_format="NHWC"
            )
            paddle.grad(y.astype(x.dtype), [x, weight])[1].numpy()

        return seconds_of(work, budget)
