"""Exporting a detector, with its AP checked if there is data to check it on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ppcommon.api.detector import Detector
from ppcommon.api.evaluating import evaluate_split
from ppcommon.api.options import checked
from ppcommon.api.splits import evaluation_split
from ppcommon.data.reading import read_dataset
from ppcommon.errors import UserError
from ppcommon.export.options import ExportOptions
from ppcommon.files import PathLike, fresh_folder
from ppcommon.progress import log
from ppcommon.runtime.exports import ExportedNetwork
from ppcommon.runtime.pipeline import Pipeline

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
    from ppcommon.export.exporting import write_export

    options = checked(ExportOptions, given)
    split = (
        None
        if data is None
        else evaluation_split(read_dataset(data, options.images), None, detector.card)
    )
    card = replace(detector.card, threshold=options.threshold or detector.card.threshold)

    def compare_ap(network: ExportedNetwork) -> None:
        log.info("The export's outputs on %s match the checkpoint's.", network.runtime)
        if split is None:
            return
        exported = replace(detector, pipeline=Pipeline(card, network, options.nms), model=None)
        before, after = (evaluate_split(each, split).ap for each in (detector, exported))
        figures = f"AP is {100 * after:.2f}, and the checkpoint's {100 * before:.2f}"
        if after < before - _AP_TOLERANCE:
            raise UserError(f"The export was not written: its {figures}.")
        log.info("Its %s.", figures)

    folder = fresh_folder(Path("runs/export")) if out is None else Path(out)
    return write_export(
        detector.model,
        replace(detector.pipeline, card=card),
        format_name,
        options,
        folder,
        compare_ap,
    )
