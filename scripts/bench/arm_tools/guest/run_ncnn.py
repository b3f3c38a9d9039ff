"""On the board: run_ncnn.py MODEL.param FOLDER HEIGHT WIDTH fp32|fp16 OUTPUT...

runtimes.py describes the folder's files. An inference that is counted layer by layer warms up the
one that is counted whole. NumPy is avoided: it takes seconds to import under emulation.
"""

import ctypes
import sys
from pathlib import Path

import ncnn

model, folder = Path(sys.argv[1]), Path(sys.argv[2])
height, width, precision, *output_names = sys.argv[3:]
libc = ctypes.CDLL(None)
lseek = libc.lseek

net = ncnn.Net()
net.opt.num_threads = 1
half = precision == "fp16"
net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = half
net.opt.use_bf16_storage = net.opt.use_vulkan_compute = False
if net.load_param(str(model)) or net.load_model(str(model.with_suffix(".bin"))):
    sys.exit(f"ncnn cannot load {model}.")
# ncnn warns about the official graph in every inference, which is no part of that graph's work.
# Printing to a stream that only reads fails at once.
ctypes.c_void_p.in_dll(libc, "stderr").value = ctypes.c_void_p.in_dll(libc, "stdin").value
pixels = memoryview(bytearray((folder / "input").read_bytes()))
image = ncnn.Mat(pixels.cast("f", (3, int(height), int(width)))).clone()
# With the net's own pools, every result would be copied as it is extracted.
blob_pool, work_pool = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()
blob_pool.set_size_compare_ratio(0.0)
work_pool.set_size_compare_ratio(0.0)


def infer(steps: list[tuple[int, str]], whole: bool) -> list[tuple[tuple[int, ...], bytes]]:
    """Compute each blob in its segment. Only a whole inference unpacks them, and gives them."""
    results = []
    with net.create_extractor() as extractor:
        extractor.set_blob_allocator(blob_pool)
        extractor.set_workspace_allocator(work_pool)
        extractor.input(net.input_names()[0], image)
        for segment, blob in steps:
            result = ncnn.Mat()
            lseek(-7, ctypes.c_long(segment), 0)
            failed = extractor.extract(blob, result, 0 if whole else 1)
            lseek(-7, ctypes.c_long(0), 0)
            if failed:
                sys.exit(f"ncnn cannot compute {blob}.")
            if whole:
                with memoryview(result) as view:
                    results.append((view.shape or (), view.tobytes()))
            result.release()
    return results


infer(list(enumerate((folder / "blobs").read_text().split(), 2)), whole=False)
outputs = infer([(1, name) for name in output_names], whole=True)
with (folder / "outputs").open("w") as listing:
    for index, (shape, content) in enumerate(outputs):
        print("float32", 1, *shape, file=listing)
        (folder / f"output_{index}").write_bytes(content)
net.clear()
