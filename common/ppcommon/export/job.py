"""Exporting a detector, with its AP checked if there is data to check it on."""

from dataclasses import replace
from pathlib import Path

from ppcommon.data.reading import read_dataset
from ppcommon.data.splits import evaluation_split
from ppcommon.errors import UserError
from ppcommon.evaluation.job import evaluate_split
from ppcommon.export.options import ExportOptions
from ppcommon.export.staging import staged, writer_for
from ppcommon.files import PathLike, fresh_folder
from ppcommon.layers.model import Model
from ppcommon.progress import log
from ppcommon.runtime.pipeline import Pipeline

_AP_TOLERANCE = 0.003


def export(
    model: Model,
    source: Pipeline,
    format_name: str,
    out: PathLike | None,
    data: PathLike | None,
    options: ExportOptions,
    threads: int,
) -> Path:
    from ppcommon.export.recorder import record

    writer_for(format_name, options)  # refuses before any work is done
    dataset = None if data is None else read_dataset(data, options.images)
    card = replace(source.card, threshold=options.threshold or source.card.threshold)
    graph = record(model, card.size, options.batch or None, card.nms if options.nms else None)
    source = replace(source, card=card)
    folder = fresh_folder(Path("runs/export")) if out is None else Path(out)
    if options.precision == "int8":
        from ppcommon.export.int8.job import export_int8

        return export_int8(source, graph, format_name, options, dataset, folder, threads)

    with staged(graph, source, format_name, options, folder) as written:
        log.info("The export's outputs on %s match the checkpoint's.", written.network.runtime)
        if dataset is not None:
            split = evaluation_split(dataset, None, card)
            before, after = (
                evaluate_split(source, split, threads).ap,
                evaluate_split(written.pipeline, split, threads).ap,
            )
            figures = f"AP is {100 * after:.2f}, and the checkpoint's {100 * before:.2f}"
            if after < before - _AP_TOLERANCE:
                raise UserError(f"The export was not written: its {figures}.")
            log.info("Its %s.", figures)
        return written.publish()
