"""Writing an export: into a scratch folder first, and into place only once it is verified."""

import importlib
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from ppcommon.arrays import Array
from ppcommon.errors import UserError, require, suggestion
from ppcommon.export.options import ExportOptions
from ppcommon.export.recorder import record
from ppcommon.export.verify import raw_fault, sure_detections, tolerances
from ppcommon.files import write_json
from ppcommon.layers.model import Model
from ppcommon.runtime.exports import FORMATS, ExportedNetwork, manifest_path, open_export
from ppcommon.runtime.manifest import File, Input, Manifest
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.runtime.self_test import make_self_test, pattern
from ppcommon.runtime.sources import mark_as_output
from ppcommon.threads import cores


def write_export(
    model: Model,
    reference: Pipeline,
    format_name: str,
    options: ExportOptions,
    folder: Path,
    further_check: Callable[[ExportedNetwork], None],
) -> Path:
    """`reference` is the checkpoint's own pipeline. `further_check` may refuse with a UserError."""
    writer, kind, card = _writer(format_name, options), FORMATS[format_name], reference.card
    graph = record(model, card.size, options.batch or None, card.nms if options.nms else None)
    noise = np.random.default_rng(0).integers(0, 256, (*card.size, 3), np.uint8)
    inputs = np.stack(
        [pattern(card.size), noise // 4 + pattern(card.size)[::-1] // 2, np.zeros_like(noise)]
    )
    expected = reference.network(inputs)
    if not all(np.isfinite(array).all() for array in expected):
        raise UserError("The checkpoint's own outputs are not finite, so nothing was exported.")
    limits = tolerances(options.precision, card)
    pictures = list(zip(*expected, strict=True))
    if options.nms:
        pictures = [sure_detections(*outputs, card, card.nms, limits[0]) for outputs in pictures]
    manifest = Manifest(
        format_name,
        options.precision,
        writer.converter(),
        options.arch if format_name == "lite" else "any processor",
        card,
        Input(kind.layout, kind.type, options.batch),
        options.nms,
        make_self_test(*pictures[0], limits),
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".export-", dir=folder if folder.is_dir() else folder.parent
    ) as scratch:
        path = Path(scratch) / f"model{kind.suffix}"
        writer.write(graph, manifest, path)
        files = sorted(path.parent.iterdir())
        sums = {"".join(file.suffixes): File.of(file) for file in files}
        write_json(manifest_path(path), replace(manifest, files=sums))
        try:
            network = open_export(path, cores())
            _compare(network, inputs, expected, pictures, limits)
        except UserError as error:
            raise UserError(
                f"The export does not match its checkpoint, and was not written: {error}"
            ) from None
        further_check(network)
        mark_as_output(folder)
        for file in [*files, manifest_path(path)]:
            file.replace(folder / file.name)
    return folder / path.name


def _writer(name: str, options: ExportOptions) -> ModuleType:
    if name not in FORMATS:
        raise UserError(f"There is no export format '{name}'. {suggestion(name, FORMATS)}")
    require("export", "onnx")
    writer = importlib.import_module(f"ppcommon.export.formats.{name}")
    if options.precision not in writer.PRECISIONS:
        raise UserError(
            f"{name} exports come in {' and '.join(writer.PRECISIONS)}, not {options.precision}."
        )
    if (options.batch != 1 and not writer.ANY_BATCH) or (options.nms and not writer.HAS_NMS):
        raise UserError(f"{name} has neither batches nor our NMS. Leave out --batch and --nms.")
    return writer


def _compare(
    network: ExportedNetwork,
    inputs: Array,
    expected: tuple[Array, Array],
    pictures: list[tuple[Array, Array]],
    limits: tuple[float, float],
) -> None:
    outputs = network(inputs)
    if network.manifest.nms_inside:
        tests = (make_self_test(*picture, limits) for picture in pictures)
        faults = [
            test.fault(boxes, scores, any_order=True)
            for test, boxes, scores in zip(tests, *outputs, strict=True)
        ]
    else:
        faults = [raw_fault(expected, outputs, limits)]
    for fault in filter(None, faults):
        raise UserError(fault)
