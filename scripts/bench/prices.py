#!/usr/bin/env python3
"""Fits the shipped tables of prices to counts on emulated ARM boards, and checks them on other models.

`check` ends with status 1 if any price is more than 5% off its count. See docs/arm.md.
"""

import argparse
import sys
from pathlib import Path
from statistics import mean

import msgspec
from arm_tools.boards import PRICED_BOARDS
from arm_tools.children import child
from arm_tools.fitting import fit, numbered, samples_of
from arm_tools.graphs import on_board
from arm_tools.lite_build import lite_runner
from arm_tools.probes import probes

import picodet
from ppcommon.errors import UserError
from ppcommon.export.prices import TARGET_NAMES, Prices
from ppcommon.export.prices.kernels import KERNELS
from ppcommon.export.prices.prices import VERSIONS, Table, table_path
from ppcommon.graph.tracer import trace

_LIMIT = 0.05


def arguments() -> argparse.Namespace:
    parser, shared = (
        argparse.ArgumentParser(description=__doc__),
        argparse.ArgumentParser(add_help=False),
    )
    shared.add_argument("--lite", type=Path, metavar="DIR", help="a Paddle Lite for aarch64")
    shared.add_argument("--targets", nargs="+", choices=TARGET_NAMES, default=TARGET_NAMES)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("fit", parents=[shared], help="rewrite the tables").set_defaults(run=refit)
    checking = commands.add_parser("check", parents=[shared], help="set prices beside counts")
    checking.set_defaults(run=check)
    add = checking.add_argument
    add("checkpoints", nargs="*", type=Path, metavar="CHECKPOINT", help="of PicoDet")
    add("--children", type=int, default=20, metavar="N", help="random ones; default: 20")
    add("--parent", default="picodet-s-320", metavar="CONFIG", help="of the children")
    add("--seed", type=int, default=0, help="of the first child")
    add("--decode", choices=("graph", "library"), default="library", help="as for `export`")
    return parser.parse_args()


def refit(options: argparse.Namespace) -> int:
    graphs = probes()
    for prices in map(Prices.shipped, options.targets):
        board, samples = PRICED_BOARDS[prices.precision], []
        for graph in graphs:
            lowered = numbered(prices.target.lowered(graph))
            profile, _ = on_board(lowered, prices.target, board, options.lite)
            samples += samples_of(KERNELS[prices.name], lowered, profile).values()
        table = Table(VERSIONS.newest, board, fit(samples))
        text = b"# Written by scripts/bench/prices.py\n" + msgspec.yaml.encode(table)
        table_path(prices.name).write_bytes(text)  # a source file, whose history is git's
        print(f"{prices.name}: fitted to {len(samples)} counts.", flush=True)
    return 0


def check(options: argparse.Namespace) -> int:
    models = {str(path): picodet.load(path, threads=1).model for path in options.checkpoints}
    for seed in range(options.seed, options.seed + options.children):
        models[f"child {seed}"] = child(seed, options.parent)
    if not models:
        raise UserError("There is nothing to check. Name checkpoints, or ask for --children.")
    errors: dict[str, list[float]] = {name: [] for name in options.targets}
    print("Millions of instructions counted, and the price's error:", *errors, sep="  ")
    for name, model in models.items():
        if model is None:
            raise UserError(f"{name} is an export. Prices are checked on checkpoints.")
        graph = trace(model, model.config.size, decoded=options.decode == "graph")
        print("{:12} {:3}×{:3}".format(name, *model.config.size), end="")
        for prices in map(Prices.shipped, errors):
            board, lowered = PRICED_BOARDS[prices.precision], prices.target.lowered(graph)
            counted = on_board(lowered, prices.target, board, options.lite)[0].total.instructions
            errors[prices.name].append(prices.of_graph(graph) / counted - 1)
            print(f"  {counted / 1e6:7.2f} {errors[prices.name][-1]:+.2%}", end="", flush=True)
        print()
    for name, each in errors.items():
        print(f"{name}: mean error {mean(map(abs, each)):.2%}, worst {max(each, key=abs):+.2%}")
    return int(any(abs(error) > _LIMIT for each in errors.values() for error in each))


def main() -> int:
    options = arguments()
    if any(Prices.shipped(name).format == "lite" for name in options.targets):
        lite_runner(options.lite)
    return options.run(options)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
