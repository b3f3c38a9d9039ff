"""Measures the library in mobile/. From the project's folder: python -m scripts.check_mobile"""

import argparse
import itertools
import tempfile
from pathlib import Path

import cv2
import numpy as np

from ppcommon.arrays import Array
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.runtime.exports import read_manifest
from ppcommon.runtime.geometry import Turn
from ppcommon.runtime.media.pictures import read_picture
from scripts.bench.arm_tools import emulator, tables
from scripts.bench.arm_tools.boards import BOARDS
from scripts.bench.arm_tools.work import Work
from scripts.mobile_tools.building import AARCH64, PIPED, build
from scripts.mobile_tools.device import Device, Model, network_of, python_detector
from scripts.mobile_tools.frames import LAYOUTS, frame_of

COUNTED = list(itertools.product(["rgb", "rgba", "nv21"], [Turn(0), Turn(1)]))


def read_rgb(path: Path) -> Array:
    return cv2.cvtColor(read_picture(path)[0], cv2.COLOR_BGR2RGB)


def built_for_arm(target: str, options: argparse.Namespace, folder: Path) -> Path:
    name = "LITE_DIR" if options.model.suffix == ".nb" else "NCNN_DIR"
    runtime = f"-D{name}={options.runtime.absolute()}"
    return build(folder, *AARCH64, runtime, target=target) / target


def show_ap(options: argparse.Namespace, folder: Path) -> None:
    manifest = read_manifest(options.model)
    if manifest.nms_inside:
        raise SystemExit("AP needs an export without --nms.")
    ours = python_detector(options.model).evaluate(options.data)
    print(f"{'Python':<28}AP {100 * ours.ap:.2f}")
    if options.runtime:
        command = [*emulator.qemu(BOARDS[options.board]), built_for_arm("driver", options, folder)]
    else:
        command = [build(folder, PIPED, target="driver") / "driver"]
    pretence = {"PRETEND_LITE": f"{manifest.target}+fp16"} if manifest.format == "lite" else {}
    with Device(command, **pretence) as device:
        device.open(Model.read(options.model), network_of(options.model))
        for layout in options.layouts:
            rows = []
            for sample in ours.split.samples:
                found = device.detect(
                    frame_of(read_rgb(Path(sample.path)), layout), ours.card.nms.score
                )
                rows.append(np.column_stack([found.boxes, found.scores, found.class_ids]))
            ap = Evaluation(ours.split, ours.card, rows).ap
            print(f"{f'The library, from {layout}':<28}AP {100 * ap:.2f}")


def show_counts(options: argparse.Namespace, folder: Path) -> None:
    model, (width, height) = options.model, options.size
    program = built_for_arm("count", options, folder)
    weights = model.with_suffix(".bin") if model.suffix == ".param" else "-"
    command = [program, model, weights, width, height]
    for layout, turn in COUNTED:  # the picture lies so that the turn makes it upright
        upright = cv2.resize(read_rgb(options.picture), turn.size((height, width))[::-1])
        file = folder / f"{layout}-{turn.quarters}"
        file.write_bytes(frame_of(turn.inverse().pixels(upright), layout).buffers[0])
        command += [layout, 90 * turn.quarters, file]
    printed, trace = emulator.run(BOARDS[options.board], command)

    manifest, segments = read_manifest(model), trace.segments()
    print(tables.NOTICE, f"{manifest.format} {manifest.precision} on {options.board}", sep="\n")
    print(tables.header())
    names = [layout + ", turned" * turn.quarters for layout, turn in COUNTED]
    for index, (name, boxes) in enumerate(zip(names, printed.split(), strict=True)):
        around = [3 * index + 1, 3 * index + 3]
        work = sum((segments[number] for number in around), Work())
        print(tables.row(f"{width}x{height} {name} → {boxes} boxes", work))
        if options.functions:
            print(*tables.function_rows(trace.functions(around), {}), "", sep="\n")
    network = 3 * len(names) - 1
    print(tables.row("The network, which those leave out", segments[network]))
    if options.functions:
        print(*tables.function_rows(trace.functions([network]), {}), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.check_mobile", description=__doc__)
    actions = parser.add_subparsers(required=True)
    ap = actions.add_parser("ap", help="AP through the library, beside Python's")
    count = actions.add_parser("count", help="ARM instructions for a frame, around the network")
    for action, show in ((ap, show_ap), (count, show_counts)):
        action.set_defaults(show=show)
        action.add_argument("model", type=Path, help="model.param or model.nb")
        action.add_argument("--build", type=Path, help="a folder in which to keep the build")
        action.add_argument("--board", choices=BOARDS, default="sd865")
    ap.add_argument("data", type=Path)
    ap.add_argument("--runtime", type=Path, help="for aarch64; without it, Python runs the network")
    ap.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=["rgb", "nv21"])
    count.add_argument("picture", type=Path)
    count.add_argument("--runtime", type=Path, required=True, help="ncnn or Lite, for aarch64")
    count.add_argument("--size", type=int, nargs=2, default=(640, 480), metavar=("W", "H"))
    count.add_argument("--functions", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.show(options, options.build or Path(scratch))


if __name__ == "__main__":
    main()
