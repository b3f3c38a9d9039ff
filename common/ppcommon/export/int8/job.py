"""An int8 export: calibrated, measured on the converted file, and written only if AP holds."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ppcommon.arrays import Array
from ppcommon.data.dataset import Dataset
from ppcommon.data.splits import calibration_and_test
from ppcommon.errors import UserError
from ppcommon.evaluation.job import evaluate_split
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.export.graph import Graph
from ppcommon.export.int8.probe import values_of
from ppcommon.export.int8.quantise import quantise
from ppcommon.export.int8.ranges import equalise
from ppcommon.export.int8.scheme import int8_share
from ppcommon.export.int8.tuning import tune
from ppcommon.export.options import ExportOptions
from ppcommon.export.staging import Staged, staged
from ppcommon.progress import log
from ppcommon.runtime.exports import seconds_of
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.runtime.pipeline import Pipeline

_GROUPS = 8  # that the pictures are cut into to estimate sampling error
_MOST_ALLOWANCE = 0.02  # so that no set is small enough to excuse a collapse


def export_int8(
    source: Pipeline,
    graph: Graph,
    format_name: str,
    options: ExportOptions,
    data: Dataset | None,
    folder: Path,
    threads: int,
) -> Path:
    if data is None:
        raise UserError(
            "An int8 export is written only if its AP holds. Give labelled pictures with --data."
        )
    card = source.card
    files, split = calibration_and_test(data, options.calibration, card)
    pictures = np.stack([source.preprocess(read_picture(file, card.size)[0]) for file in files])
    before = evaluate_split(source, split, threads)
    log.info(
        "Calibrating on %d pictures; AP is measured on %d others.", len(files), len(before.found)
    )
    equalise(graph, pictures)
    original = graph.copy()
    quantise(graph, pictures, symmetric=format_name == "lite")

    limit = options.max_drop / 100
    with ExitStack() as scratch:

        def attempt(graph: Graph) -> tuple[Staged, Evaluation]:
            simulated = Pipeline(card, partial(_simulate, graph))
            written = scratch.enter_context(staged(graph, simulated, format_name, options, folder))
            after = evaluate_split(written.pipeline, split, threads)
            log.info(
                "AP is %.2f in int8, and the checkpoint's %.2f.", 100 * after.ap, 100 * before.ap
            )
            return written, after

        written, after = attempt(graph)
        if before.ap - after.ap > limit:
            log.info("That is too much. Tuning the weights against the float model.")
            tune(graph, original, pictures)
            # Tuning repairs clipped ranges. Where the loss is only rounding, it can do harm.
            written, after = max((written, after), attempt(graph), key=lambda pair: pair[1].ap)
        loss = before.ap - after.ap
        if loss <= limit or loss <= limit + _sampling_error(before, after):
            floats = staged(
                original, source, format_name, replace(options, precision="fp32"), folder
            )
            _report(graph, written, scratch.enter_context(floats))
            return written.publish()
    raise UserError(
        f"The export was not written: int8 loses {100 * loss:.1f} AP, and the limit is {options.max_drop:g}. "
        "Try --calibration with pictures like those the device will see, or --precision fp16; "
        "or accept the loss with --max-drop."
    )


def _simulate(graph: Graph, pixels: Array) -> tuple[Array, Array]:
    boxes, scores = map(np.stack, zip(*values_of(graph, graph.outputs, pixels), strict=True))
    return boxes, scores


def _sampling_error(before: Evaluation, after: Evaluation) -> float:
    """One standard error of the loss in AP, by leaving out each group of pictures in turn."""
    count, losses = len(before.raw), []
    groups = min(_GROUPS, count)
    for group in range(groups):
        kept = [index for index in range(count) if index % groups != group]
        split = replace(before.split, samples=[before.split.samples[index] for index in kept])
        first, second = (
            Evaluation(split, each.card, [each.raw[i] for i in kept]) for each in (before, after)
        )
        losses += [first.ap - second.ap] if first.labelled else []
    error = min(float(np.std(losses or [0]) * np.sqrt(groups - 1)), _MOST_ALLOWANCE)
    log.info("On %d pictures, the loss is uncertain by %.2f.", count, 100 * error)
    return error


def _report(graph: Graph, written: Staged, floats: Staged) -> None:
    sizes = (each.path.stat().st_size / 1e6 for each in (written, floats))
    log.info(
        "%.0f%% of the multiply-adds are in int8; the file has %.2f MB, against %.2f.",
        100 * int8_share(graph),
        *sizes,
    )
    ours, theirs = (1000 * seconds_of(each.network) for each in (written, floats))
    if written.network.runtime == "lite":
        verdict = " That twin only imitates int8's rounding, so time the ARM file on the device."
    else:
        verdict = " So int8 is no faster on this CPU." * (ours > 0.95 * theirs)
    log.info("Here it takes %.1f ms, against %.1f.%s", ours, theirs, verdict)
