"""Our side of the inference measurements, and the peer's graphs on the runtimes that we install."""

import importlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
from harness import Result, milliseconds, serve

from ppcommon.runtime.backends.lite_process import LiteProcess


def load(family: str, model: str, threads: int, runtime: str | None) -> Any:
    cv2.setNumThreads(threads)
    return importlib.import_module(family).load(model, threads=threads, runtime=runtime)


def pipeline(
    threads: int,
    family: str,
    model: str,
    picture: str,
    folder: str = "",
    runtime: str | None = None,
) -> Result:
    """At the peer's own score threshold, so that both sides give the same detections."""
    detector = load(family, model, threads, runtime)
    threshold = detector.card.nms.score
    if folder:
        count = len(list(Path(folder).iterdir()))
        return {"ms": milliseconds(lambda: list(detector.stream(folder, threshold))) / count}
    decoded = cv2.imread(picture)
    return {"ms": milliseconds(lambda: detector.predict(decoded, threshold), warm_up=2)}


def graph_runner(runtime: str, path: str, threads: int, size: int) -> Any:
    """A graph that takes normalised floats, set up as ours are."""
    floats = np.random.default_rng(0).normal(size=(1, 3, size, size)).astype(np.float32)
    feed = {
        "image": floats,
        "im_shape": np.full((1, 2), size, np.float32),
        "scale_factor": np.ones((1, 2), np.float32),
    }
    if runtime == "lite":
        worker = LiteProcess()
        worker.ask("load", path=path)
        return lambda: worker.ask("run", np.zeros((1, size, size, 3), np.uint8))
    library = getattr(importlib.import_module(f"ppcommon.runtime.backends.{runtime}"), runtime)
    if runtime == "openvino":
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        request = library.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda: request.infer([floats], share_inputs=True)
    if runtime == "onnxruntime":
        options = library.SessionOptions()
        options.intra_op_num_threads = threads
        model = onnx.load(path)
        # The official file lists its weights as inputs too, which would turn off the optimiser.
        weights = {tensor.name for tensor in model.graph.initializer}
        for listed in [each for each in model.graph.input if each.name in weights]:
            model.graph.input.remove(listed)
        model.ir_version = max(model.ir_version, 4)
        session = library.InferenceSession(model.SerializeToString(), options)
        return lambda: session.run(
            None, {each.name: feed[each.name] for each in session.get_inputs()}
        )
    net = library.Net()
    net.opt.num_threads = threads
    net.load_param(path)
    net.load_model(path.replace(".param", ".bin"))

    def run() -> None:
        with net.create_extractor() as extractor:
            extractor.input("image", library.Mat(floats[0]))
            for name in net.output_names():
                np.array(extractor.extract(name)[1])

    return run


def graph(threads: int, runtime: str, path: str, size: int) -> Result:
    return {"ms": milliseconds(graph_runner(runtime, path, threads, size), warm_up=2)}


def networks(threads: int, model: str, runtime: str, official: str) -> Result:
    """Both graphs in one process, in short turns."""
    network = load("picodet", model, threads, runtime).pipeline.network
    pixels = np.random.default_rng(0).integers(0, 256, (1, 320, 320, 3), np.uint8)
    sides = {"ours": lambda: network(pixels), "peer": graph_runner(runtime, official, threads, 320)}
    turns = [{name: milliseconds(run, 0.1) for name, run in sides.items()} for _ in range(15)]
    return {name: float(np.median([turn[name] for turn in turns])) for name in sides}


if __name__ == "__main__":
    serve(globals())
