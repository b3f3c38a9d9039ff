"""On the board: run_onnx.py MODEL.onnx FOLDER TYPE EXTENT...

runtimes.py describes the folder's files. A profiled inference warms up the one that is counted
whole. The profiler reads the clock around each node, which starts a segment (see blocks.c).
"""

import ctypes
import sys
from pathlib import Path

import numpy as np
import onnxruntime

TICKING = 1 << 30
folder = Path(sys.argv[2])
lseek = ctypes.CDLL(None).lseek

onnxruntime.disable_telemetry_events()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.enable_profiling = True
options.profile_file_prefix = str(folder / "profile")
session = onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
pixels = np.fromfile(folder / "input", sys.argv[3]).reshape([int(n) for n in sys.argv[4:]])


def infer(segment: int) -> list[np.ndarray]:
    feed = {session.get_inputs()[0].name: pixels}
    lseek(-7, ctypes.c_long(segment), 0)
    results = session.run(None, feed)
    lseek(-7, ctypes.c_long(0), 0)
    return results


infer(TICKING)
(folder / "profile_start").write_text(str(session.get_profiling_start_time_ns() // 1000))
Path(session.end_profiling()).rename(folder / "profile")
with (folder / "outputs").open("w") as listing:
    for index, output in enumerate(infer(1)):
        print(output.dtype, *output.shape, file=listing)
        output.tofile(folder / f"output_{index}")
