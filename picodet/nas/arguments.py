"""The options of the commands that only PicoDet has."""

from argparse import ArgumentParser
from typing import Any

from picodet.family import FAMILY
from ppcommon.cli.arguments import add_command, add_model_options, add_training_options


def add_commands(commands: Any) -> None:
    def command(name: str, summary: str) -> ArgumentParser:
        return add_command(commands, name, summary, f"picodet.nas.commands:{name}")

    _search(command("search", "find and train the best model within a budget"))
    _probes(command("probes", "export models for `latency` to time on a device"))
    _latency(command("latency", "measure a latency table for `search`; needs no Paddle"))
    pretrain = command("pretrain", "train a backbone as a classifier, as on ImageNet")
    add_training_options(pretrain, FAMILY, "a folder for each class, or train/ and val/ with those")


def _space(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--space",
        choices=["wide", "paper"],
        help="paper: ESNet's ratios alone; default: also width, head depth and input size",
    )


def _search(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--budget", metavar="0.6GFLOPs|0.9Mparams|8ms", help="the most that the model may cost")
    _space(parser)
    add("--latency", metavar="FILE", help="a device's table; default: this machine is measured")
    add("--supernet-epochs", type=int, metavar="N", help="default: a quarter of --epochs")
    add("--candidates", type=int, metavar="N", help="models to score; default: 96")
    add("--strategy", choices=["evolution", "random"], help="default: evolution")
    add_training_options(parser, FAMILY)


def _probes(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_model_options(parser, FAMILY)
    _space(parser)
    add("--format", default="onnx", choices=["onnx", "ncnn"], help="default: onnx")
    add("--precision", default="fp32", choices=["fp32", "fp16"], help="fp16 is for ncnn")
    add("--out", metavar="DIR", help="default: a new folder in runs/")


def _latency(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="from `probes`, or a search's finalists")
    add("--threads", type=int, default=1, metavar="N", help="as the app will use; default: 1")
    add("--runtime", metavar="NAME", help="default: the fastest installed")
    add("--out", metavar="FILE.json", help="default: latency.json in DIR")
