"""An int8 export: calibrated, measured on the converted file, and written only if AP holds."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ppcommon.data.dataset import Dataset
from ppcommon.data.splits import calibration_and_test
from ppcommon.errors import UserError
from ppcommon.evaluation.job import evaluate_split
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.export.int8.candidates import Candidate, candidates
from ppcommon.export.int8.pictures import inputs_like_the_devices
from ppcommon.export.int8.probe import network_of
from ppcommon.export.int8.verdict import first_good_or_best, is_within_error
from ppcommon.export.options import ExportOptions
from ppcommon.export.publishing import fingerprint
from ppcommon.export.staging import Staged, staged
from ppcommon.export.targets import Target, target_for
from ppcommon.export.tracing import graph_for
from ppcommon.graph.grids import Grid
from ppcommon.graph.passes.quantisation import int8_share
from ppcommon.inference.loading import Loaded
from ppcommon.layers.model import Model
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.runtime.exports import seconds_of
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.weights.checkpoint import Checkpoint, save_checkpoint

_GROUPS = 8  # that the pictures are cut into to estimate sampling error


class Attempt(NamedTuple):
    candidate: Candidate
    written: Staged
    evaluation: Evaluation


def export_int8(
    loaded: Loaded, target: Target, options: ExportOptions, data: Dataset | None, folder: Path
) -> Path:
    if data is None:
        raise UserError(
            "An int8 export is written only if its AP holds. Give labelled pictures with --data."
        )
    model, source, threads, rules = loaded.model, loaded.pipeline, loaded.threads, target.int8
    assert model is not None and rules is not None
    card, limit = source.card, options.max_drop / 100
    files, split = calibration_and_test(data, options.calibration, card)
    pictures = inputs_like_the_devices(source, files)
    before = evaluate_split(source, split, threads)
    log.info("AP is measured on %d pictures that int8 is not fitted to.", len(before.found))

    stored = {layer: Grid(*grid) for layer, grid in loaded.grids.get(target.format, {}).items()}
    graph_of = partial(graph_for, card=card, target=target, options=options)
    tried = candidates(model, stored, graph_of, rules, pictures, threads)
    with ExitStack() as scratch:

        def attempt(candidate: Candidate) -> Attempt:
            graph = candidate.graph
            simulated = Pipeline(card, network_of(graph))
            written = scratch.enter_context(
                staged(graph, simulated, target, options, folder, threads)
            )
            after = evaluate_split(written.pipeline, split, threads)
            log.info(
                "AP is %.2f in int8, and the checkpoint's %.2f.", 100 * after.ap, 100 * before.ap
            )
            return Attempt(candidate, written, after)

        best = first_good_or_best(map(attempt, tried), lambda a: a.evaluation.ap, before.ap - limit)
        loss = before.ap - best.evaluation.ap
        if loss <= limit or is_within_error(loss - limit, _sampling_error(before, best.evaluation)):
            plain = replace(options, precision="fp32")
            floats = target_for(target.format, plain)
            graph = graph_for(model, card, floats, plain)
            in_floats = staged(graph, source, floats, plain, folder, threads)
            _report(best, scratch.enter_context(in_floats), rules.timed_here)
            if best.candidate.trained:
                _keep(*best.candidate.trained, card, target, best.written)
            return best.written.publish(fingerprint(model.arrays(), card))
    raise UserError(
        f"The export was not written: int8 loses {100 * loss:.1f} AP, and the limit is {options.max_drop:g}. "
        "Try --calibration with pictures like those the device will see, or --precision fp16; "
        "or accept the loss with --max-drop."
    )


def _keep(
    model: Model, grids: dict[str, Grid], card: Card, target: Target, written: Staged
) -> None:
    """Beside the export. It is named for its weights, so that no later export replaces it."""
    weights = model.arrays()
    name = f"int8-{target.format}-{fingerprint(weights, card)[:8]}.safetensors"
    checkpoint = Checkpoint(card, model.config, weights, grids={target.format: dict(grids)})
    save_checkpoint(checkpoint, written.path.with_name(name))
    log.info("%s holds the trained weights and their grids.", written.folder / name)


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
    error = float(np.std(losses or [0]) * np.sqrt(groups - 1))
    log.info("On %d pictures, the loss is uncertain by %.2f.", count, 100 * error)
    return error


def _megabytes(written: Staged) -> float:
    """Of the file with the weights, which no other is larger than but Lite's twin."""
    files = written.network.manifest.files
    return max(file.bytes for suffixes, file in files.items() if suffixes.count(".") == 1) / 1e6


def _report(best: Attempt, floats: Staged, timed_here: bool) -> None:
    graph, written = best.candidate.graph, best.written
    log.info(
        "%.0f%% of the multiply-adds are in int8; the file has %.2f MB, against %.2f.",
        100 * int8_share(graph),
        *map(_megabytes, (written, floats)),
    )
    ours, theirs = (1000 * seconds_of(each.network) for each in (written, floats))
    if not timed_here:
        verdict = " That twin only imitates int8's rounding, so time the ARM file on the device."
    else:
        verdict = " So int8 is no faster on this CPU." * (ours > 0.95 * theirs)
    log.info("Here it takes %.1f ms, against %.1f.%s", ours, theirs, verdict)
