"""The commands' options. Nothing heavy is imported until one of them runs."""

import pkgutil
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from ppcommon.family import Family

_DATA = "a data set's folder or its annotation file"
_MODEL = "a model's name, a checkpoint or an export"


def build_parser(family: Family) -> tuple[ArgumentParser, Any]:
    parser = ArgumentParser(
        family.name, description="Train, evaluate, run and export object detectors."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return add_command(commands, name, summary, f"ppcommon.cli.{name}_command:run")

    add_training_options(command("train", "train a detector on labelled pictures"), family)
    _eval(command("eval", "score a model on a data set"))
    _predict(command("predict", "find objects in pictures, videos or a camera"))
    _export(command("export", "write a verified model for a device"))
    _import(command("import", "make a checkpoint of PaddleDetection's weights"))
    _bench(command("bench", "time each stage from picture to boxes"))
    _check(command("check", "read a data set and report on it"))
    command("models", "list the shipped models")
    return parser, commands


def add_command(commands: Any, name: str, summary: str, function: str) -> ArgumentParser:
    """A command that calls `function`, given as module:name, with `calls` and its options."""
    parser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    parser.set_defaults(
        command=lambda calls, **options: pkgutil.resolve_name(function)(calls, **options)
    )
    return parser


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, not '{text}'")
    return key.strip(), value


def _images(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--images", metavar="DIR", help="the pictures' folder, where it cannot be inferred"
    )


def _machine(parser: ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="default: every core")
    parser.add_argument(
        "--device",
        choices=["cpu", "gpu"],
        help="default: a GPU if Paddle has one; exports run on the CPU",
    )


def _loading(parser: ArgumentParser) -> None:
    _machine(parser)
    parser.add_argument(
        "--runtime",
        metavar="NAME",
        help="for ONNX, onnxruntime or openvino; default: the fastest installed",
    )
    parser.add_argument(
        "--max-detections",
        type=int,
        metavar="N",
        help="for each picture; default: the model's, usually 100",
    )


def add_model_options(parser: ArgumentParser, family: Family, data: str = _DATA) -> None:
    """The data, and the model to fit to it."""
    add = parser.add_argument
    add("data", metavar="DATA", help=data)
    _images(parser)
    add(
        "--model",
        metavar="NAME|FILE.yml",
        help=f"default: {family.default_model}, or that of a --weights checkpoint",
    )
    add("--size", metavar="N|HxW", help="the input's size, in multiples of 32")
    add(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a config value",
    )


def add_training_options(parser: ArgumentParser, family: Family, data: str = _DATA) -> None:
    add = parser.add_argument
    add_model_options(parser, family, data)
    add(
        "--weights",
        metavar="official|imagenet|none|timm/NAME|FILE",
        help="default: official; imagenet for the paper's recipe",
    )
    add("--recipe", choices=["finetune", "paper"], help="default: finetune")
    add("--val", metavar="DATA", help="another data set to evaluate on")
    add("--epochs", type=int, metavar="N", help="default: from the recipe and the data")
    add("--batch", type=int, metavar="N", help="pictures at once on each device; the rate follows")
    add("--accumulate", type=int, metavar="N", help="batches that make one step")
    add("--seed", type=int, metavar="N")
    _machine(parser)
    add("--workers", type=int, metavar="N", help="threads that load pictures")
    add(
        "--cache",
        type=int,
        metavar="MB",
        help="memory for the decoded pictures of a small data set; default: 256",
    )
    add("--no-amp", dest="amp", action="store_false", help="no mixed precision on a GPU")
    add("--patience", type=int, metavar="N", help="stop after N epochs without a better AP")
    add("--minutes", type=float, metavar="M", help="stop before M minutes have passed")
    add("--out", metavar="DIR", help="default: a new folder in runs/")
    add("--resume", action="store_true", help="go on with the run in --out, or the latest")


def _eval(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=_MODEL)
    add("data", metavar="DATA", help=_DATA)
    add("--split", metavar="NAME", help="default: val, else test, else all of it")
    _images(parser)
    add("--json", metavar="FILE", help="write every figure")
    add("--detections", metavar="FILE", help="write a COCO results file")
    add(
        "--out",
        metavar="DIR",
        help="write both, and a report page; default: a new folder in runs/, if no file is named",
    )
    _loading(parser)


def _predict(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=_MODEL)
    add(
        "sources",
        metavar="SOURCE",
        nargs="+",
        help="a picture, video, folder, glob, or a camera's number",
    )
    add("--threshold", type=float, metavar="T", help="default: the model's best")
    add("--classes", nargs="+", metavar="NAME", help="keep only these")
    add("--agnostic", action="store_true", help="one label for each object: NMS across classes")
    add("--tile", type=int, metavar="PIXELS", help="also look at overlapping tiles of this size")
    add("--json", metavar="FILE", help="write the detections")
    add(
        "--labels", choices=["yolo", "coco"], help="write labels to --out instead of drawn pictures"
    )
    add(
        "--out",
        metavar="DIR",
        help="for drawn pictures; default: a new folder in runs/, unless --json is given",
    )
    _loading(parser)


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model's name or a checkpoint")
    add("--format", required=True, metavar="lite|onnx|ncnn|paddle")
    add("--precision", metavar="fp32|fp16|int8", help="default: fp32")
    add("--arch", choices=["armv8", "armv7"], help="of a Lite export's device; default: armv8")
    add("--batch", type=int, metavar="N", help="default: 1; 0 for any")
    add("--nms", action="store_true", help="put NMS inside the graph")
    add(
        "--threshold",
        type=float,
        metavar="T",
        help="the export's default; otherwise the checkpoint's",
    )
    add("--max-detections", type=int, metavar="N", help="for each picture; default: the model's")
    add("--data", metavar="DATA", help="also compare AP on this data set; int8 needs it")
    add(
        "--calibration", metavar="DIR", help="pictures for int8; default: the data's training split"
    )
    add("--max-drop", type=float, metavar="AP", help="the AP that int8 may lose; default: 1")
    _images(parser)
    add("--out", metavar="DIR", help="default: a new folder in runs/")


def _import(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE.pdparams", help="a detector's or an ImageNet backbone's weights")
    add("--model", required=True, metavar="NAME|FILE.yml")
    add("--classes", metavar="FILE", help="one name a line; default: COCO's")
    add("--out", required=True, metavar="FILE.safetensors")


def _bench(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("models", metavar="MODEL", nargs="+", help=_MODEL)
    add("--picture", metavar="FILE", help="default: a generated 640×480 JPEG")
    add(
        "--runs",
        type=int,
        default=100,
        metavar="N",
        help="default: 100, or as many as fit in 20 seconds",
    )
    add("--json", metavar="FILE")
    _loading(parser)


def _check(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help=_DATA)
    _images(parser)
    add("--size", metavar="N|HxW", help="the input size to judge object sizes at")
    add("--json", metavar="FILE", help="write the counts and every problem")
    add(
        "--out",
        metavar="DIR",
        help="write that and a sheet of pictures; default: a new folder in runs/, unless --json is given",
    )
