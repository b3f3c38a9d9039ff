"""What holds for every runtime on an NVIDIA GPU."""

import os

NO_GPU_AFTER_FORK = (
    "A model on a GPU cannot be used after a fork. Load it in the worker, "
    'and start workers with multiprocessing.get_context("spawn").'
)


def keep_float32_exact() -> None:
    """cuDNN, cuBLAS and TensorRT round float32 to ten bits by default, more than a self-test allows."""
    os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
