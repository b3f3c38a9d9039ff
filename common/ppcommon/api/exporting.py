"""Exporting a detector, with its AP checked if there is data to check it on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ppcommon.api.detector import Detector
from ppcommon.api.evaluating import evaluate_export, evaluate_split
from ppcommon.api.options import checked
from ppcommon.api.splits import evaluation_split
from ppcommon.data.reading import read_dataset
from ppcommon.errors import UserError
from ppcommon.export.exporting import staged, writer_for
from ppcommon.export.options import ExportOptions
from ppcommon.files import PathLike, fresh_folder
from ppcommon.progress import log

_AP_TOLERANCE = 0.003


def export(
    detector: Detector,
    format_name: str,
    out: PathLike | None,
    data: PathLike | None,
    given: Mapping[str, Any],
) -> Path:
    if detector.model is None:
        raise UserError("This is already an export. Export from its checkpoint.")
    from ppcommon.export.recorder import record

    options = checked(ExportOptions, given)
    writer_for(format_name, options)  # refuses before any work is done
    dataset = None if data is None else read_dataset(data, options.images)
    card = replace(detector.card, threshold=options.threshold or detector.card.threshold)
    graph = record(
        detector.model, card.size, options.batch or None, card.nms if options.nms else None
    )
    detector = replace(detector, pipeline=replace(detector.pipeline, card=card))
    folder = fresh_folder(Path("runs/export")) if out is None else Path(out)
    if options.precision == "int8":
        from ppcommon.api.quantising import export_int8

        return export_int8(detector, graph, format_name, options, dataset, folder)

    with staged(graph, detector.pipeline, format_name, options, folder) as written:
        log.info("The export's outputs on %s match the checkpoint's.", written.network.runtime)
        if dataset is not None:
            split = evaluation_split(dataset, None, card)
            before, after = (
                evaluate_split(detector, split).ap,
                evaluate_export(detector, written.network, split).ap,
            )
            figures = f"AP is {100 * after:.2f}, and the checkpoint's {100 * before:.2f}"
            if after < before - _AP_TOLERANCE:
                raise UserError(f"The export was not written: its {figures}.")
            log.info("Its %s.", figures)
        return written.publish()
