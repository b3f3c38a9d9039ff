"""ncnn, on a CPU."""

from pathlib import Path

import ncnn
import numpy as np

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.runtime.backends import Session
from ppcommon.runtime.manifest import Manifest


def open_session(path: Path, manifest: Manifest, threads: int, gpu: bool) -> Session:
    net = ncnn.Net()
    net.opt.num_threads = threads
    # On ARM it computes in fp16 unless told not to.
    half = manifest.precision == "fp16"
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = half
    net.opt.use_bf16_storage = net.opt.use_vulkan_compute = False
    if net.load_param(str(path)) or net.load_model(str(path.with_suffix(".bin"))):
        raise UserError(f"{path} cannot be loaded.")
    height, width = manifest.card.size

    def run(pixels: Array) -> list[Array]:
        image = ncnn.Mat.from_pixels(
            np.ascontiguousarray(pixels[0]), ncnn.Mat.PixelType.PIXEL_RGB, width, height
        )
        with net.create_extractor() as extractor:
            extractor.input(manifest.input.name, image)
            return [np.array(extractor.extract(name)[1])[None] for name in ("boxes", "scores")]

    return run
