#!/usr/bin/env python3
"""Counts the instructions of exports on emulated ARM boards, and runs their self-tests there.

These are counts, not times. The status is 1 if a self-test fails. See docs/arm.md.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from arm_tools import tables
from arm_tools.boards import BOARDS, DEFAULT_BOARDS
from arm_tools.emulator import Crash
from arm_tools.exports import count_export, open_manifest, runs_on
from arm_tools.lite_build import lite_runner
from arm_tools.official import count_official
from arm_tools.runtimes import RUNTIMES
from arm_tools.work import Count

from ppcommon.errors import UserError
from ppcommon.files import atomic


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="+", type=Path, metavar="MODEL", help="an export, or a checkpoint")
    add("--boards", nargs="+", choices=BOARDS, help="default: those that suit each precision")
    add("--official", type=Path, metavar="FOLDER", help="the official graphs, to compare with")
    add("--lite", type=Path, metavar="DIR", help="a Paddle Lite for aarch64")
    add("--layers", action="store_true", help="list each layer too")
    add("--functions", action="store_true", help="list the runtime's functions too")
    add("--json", type=Path, metavar="FILE", help="write every figure to this file")
    add = parser.add_argument_group("exporting a checkpoint").add_argument
    add("--formats", nargs="+", choices=RUNTIMES, help="default: all; lite only with --lite")
    add("--precisions", nargs="+", choices=DEFAULT_BOARDS, default=["fp32"], help="default: fp32")
    add("--decode", choices=("graph", "library"), default="graph", help="as for `export`")
    add("--data", type=Path, help="labelled pictures, for int8")
    add("--calibration", metavar="FOLDER", help="pictures, for int8")
    return parser.parse_args()


def is_checkpoint(model: Path) -> bool:
    return model.suffix == ".safetensors" and model.is_file()


def exports_of(model: Path, options: argparse.Namespace, scratch: Path) -> Iterator[Path]:
    if not is_checkpoint(model):
        yield model
        return
    import picodet
    import ppyolo

    try:
        detector = picodet.load(model, threads=1)
    except UserError as error:
        try:
            detector = ppyolo.load(model, threads=1)
        except UserError:
            raise error from None
    for name in options.formats or [name for name in RUNTIMES if name != "lite" or options.lite]:
        for precision in options.precisions:
            if (name, precision) == ("onnx", "fp16"):  # there is no such export
                continue
            int8 = precision == "int8"
            yield detector.export(
                name,
                out=tempfile.mkdtemp(dir=scratch),
                data=options.data if int8 else None,
                precision=precision,
                decode=options.decode,
                calibration=options.calibration if int8 else None,
            )


def measure(model: Path, export: Path, options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Prints a table for each board, and gives its entry for the JSON file."""
    _, manifest = open_manifest(export)
    for board in options.boards or DEFAULT_BOARDS[manifest.precision]:
        if not runs_on(manifest, board):
            print(f"\n{model}: {manifest.format} fp16 is left out on {board}, which lacks it.")
            continue
        try:
            count = replace(count_export(export, board, options.lite), model=str(model))
        except Crash as crash:
            print(f"\n{model}: {manifest.format} {manifest.precision} FAILED. {crash}", flush=True)
            facts = {"format": manifest.format, "precision": manifest.precision, "board": board}
            yield {"model": str(model), **facts, "fault": str(crash)}
            continue
        official = None
        if options.official:
            official = count_official(options.official, manifest, board, options.lite)
        print(f"\n{tables.report(count, official, options.layers, options.functions)}", flush=True)
        yield as_json(count) | {"official": official and as_json(official)}


def as_json(count: Count) -> dict[str, Any]:
    return msgspec.to_builtins(count) | {"kinds": msgspec.to_builtins(count.kinds)}


def main() -> int:
    options = arguments()
    for model in options.models:  # so that a mistake in the last does not waste the others' time
        if not is_checkpoint(model) and open_manifest(model)[1].format == "lite":
            lite_runner(options.lite)
    print(tables.NOTICE, flush=True)
    entries: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as scratch:
        for model in options.models:
            for export in exports_of(model, options, Path(scratch)):
                entries += measure(model, export, options)
    if not entries:
        raise UserError("Nothing was counted: no board or format fits these precisions.")
    if options.json:
        with atomic(options.json) as file:
            file.write_bytes(msgspec.json.format(msgspec.json.encode(entries)))
    return int(any(entry["fault"] for entry in entries))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
