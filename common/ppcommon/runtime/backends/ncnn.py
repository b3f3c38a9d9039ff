"""ncnn, on a CPU."""

import os
from pathlib import Path

import numpy as np

from ppcommon import OUR_SPINS
from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.runtime.backends import Session
from ppcommon.runtime.manifest import Manifest
from ppcommon.threads import cores

# It has its own OpenMP. With our short spinning its threads sleep between layers, and gain nothing.
if _ours := os.environ.get("GOMP_SPINCOUNT") == OUR_SPINS:
    del os.environ["GOMP_SPINCOUNT"]
import ncnn

if _ours:
    os.environ["GOMP_SPINCOUNT"] = OUR_SPINS


def open_session(path: Path, manifest: Manifest, threads: int | None, gpu: bool) -> Session:
    net = ncnn.Net()
    # Its own choice is the big cores; with the little ones too, it would wait for them.
    net.opt.num_threads = threads or min(net.opt.num_threads, cores())
    # On ARM it computes in fp16 unless told not to.
    half = manifest.precision != "fp32"
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = half
    net.opt.use_bf16_storage = net.opt.use_vulkan_compute = False
    if net.load_param(str(path)) or net.load_model(str(path.with_suffix(".bin"))):
        raise UserError(f"{path} cannot be loaded.")
    height, width = manifest.card.size
    names = manifest.outputs

    def run(pixels: Array) -> list[Array]:
        image = ncnn.Mat.from_pixels(
            np.ascontiguousarray(pixels[0]), ncnn.Mat.PixelType.PIXEL_RGB, width, height
        )
        with net.create_extractor() as extractor:
            extractor.input(manifest.input.name, image)
            return [np.array(extractor.extract(name)[1])[None] for name in names]

    return run
