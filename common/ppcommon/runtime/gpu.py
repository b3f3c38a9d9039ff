"""What holds for every runtime on an NVIDIA GPU."""

import os


def keep_float32_exact() -> None:
    """cuDNN, cuBLAS and TensorRT round float32 to ten bits by default, more than a self-test allows."""
    os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
