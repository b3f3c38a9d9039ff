"""Exporting a detector, with its AP checked if there is data to check it on."""

from dataclasses import replace
from pathlib import Path

from ppcommon.config_files import checked_size
from ppcommon.data.sets import read_sets
from ppcommon.data.splits import evaluation_split
from ppcommon.errors import UserError
from ppcommon.evaluation.detecting import most_objects
from ppcommon.evaluation.job import evaluate_split
from ppcommon.export.int8.job import export_int8
from ppcommon.export.options import ExportOptions
from ppcommon.export.publishing import check_place, fingerprint
from ppcommon.export.staging import staged
from ppcommon.export.targets import target_for
from ppcommon.export.tracing import graph_for
from ppcommon.files import PathLike, output_folder
from ppcommon.inference.loading import Loaded
from ppcommon.progress import log
from ppcommon.training.devices import exact_float32

_AP_TOLERANCE = 0.003


@exact_float32()
def export(
    loaded: Loaded,
    format_name: str,
    out: PathLike | None,
    data: PathLike | None,
    options: ExportOptions,
) -> Path:
    model, source, threads = loaded.model, loaded.pipeline, loaded.threads
    assert model is not None
    target = target_for(format_name, options)
    card = replace(source.card, threshold=options.threshold or source.card.threshold)
    card = card if options.size is None else replace(card, size=checked_size(options.size))
    identity = fingerprint(model.arrays(), card)
    with output_folder(out, "export") as folder:
        check_place(folder, target.format, identity)
        dataset = None
        if data is not None:
            [dataset] = read_sets(data, options.images, options.classes, card.classes)
            card = card.with_room_for(most_objects(dataset.samples()))
        source = replace(source, card=card)
        if target.int8:
            return export_int8(replace(loaded, pipeline=source), target, options, dataset, folder)

        graph = graph_for(model, card, target, options)
        with staged(graph, source, target, options, folder, threads) as written:
            log.info("The export's outputs on %s match the checkpoint's.", written.network.runtime)
            if dataset is not None:
                split = evaluation_split(dataset, None, card)
                _hold_ap(
                    *(evaluate_split(p, split, threads).ap for p in (source, written.pipeline))
                )
            return written.publish(identity)


def _hold_ap(before: float, after: float) -> None:
    figures = f"AP is {100 * after:.2f}, and the checkpoint's {100 * before:.2f}"
    if after < before - _AP_TOLERANCE:
        raise UserError(f"The export was not written: its {figures}.")
    log.info("Its %s.", figures)
