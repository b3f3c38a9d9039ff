"""The `predict` command's work: detections for every source, written as they come."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path

from ppcommon.errors import UserError
from ppcommon.files import PathLike, check_outputs, output_folder
from ppcommon.inference.loading import Loaded
from ppcommon.inference.options import PredictFiles, PredictOptions
from ppcommon.inference.predicting import stream_for
from ppcommon.interruptions import interruptions
from ppcommon.ledger import recorded
from ppcommon.progress import log
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.sources import expand, report_files
from ppcommon.runtime.prelabels import IMAGES
from ppcommon.runtime.prelabels.doubt import lowest_doubtful
from ppcommon.runtime.prelabels.labelling import Labelling, PreLabels, labelling
from ppcommon.runtime.prelabels.thinning import Thinning
from ppcommon.runtime.streaming import Stream
from ppcommon.runtime.writers import OutputFolder, drawing_writer, json_writer
from ppcommon.urls import is_url


def predict_to_files(
    loaded: Loaded,
    options: PredictOptions,
    files: PredictFiles,
    on_found: Callable[[Detections], None],
    on_error: Callable[[UserError], None],
    inputs: Sequence[PathLike] = (),  # others that must not be written over
) -> PreLabels | None:
    """Ctrl-C is how a live source is stopped: what was found is written, and then it is raised."""
    sources = expand(files.sources)
    if files.out is not None:
        undrawn = Path(files.out, IMAGES) if files.labels else None
        sources = _without_our_drawings(sources, Path(files.out), but=undrawn)
    check_outputs([files.json], [*inputs, *(each for each in sources if not is_url(each))])
    stream = stream_for(loaded, options, keep_pictures=True)
    thinning = Thinning(files.every)
    looking = _for_labels(stream, None if files.json else thinning) if files.labels else stream
    results = looking.many(sources, on_error)
    path, labels, done = None, None, 0
    with interruptions() as interruption:
        with ExitStack() as stack:
            writers = []
            if files.out is not None or files.labels or not files.json:
                path = stack.enter_context(output_folder(files.out, "predict"))
                folder = OutputFolder(path, sources, reserved=files.json)
                if files.labels:
                    labels = stack.enter_context(_labelling(stream, folder, files, thinning))
                else:
                    writers.append(stack.enter_context(drawing_writer(folder, loaded.threads)))
            if files.json:
                writers.append(stack.enter_context(json_writer(Path(files.json))))
            stack.callback(results.close)
            with interruption.ending_the_work():
                for found in results:
                    with interruption.held():
                        if labels:
                            if looking.sieve or _is_kept(found, thinning):
                                labels.add(found)
                            found = found[found.scores > stream.wanted.threshold]
                        for write in writers:
                            write(found)
                        done += 1
                    on_found(found)
        if path and done:
            log.info("Wrote %s to %s", "pictures and labels" if labels else "drawn pictures", path)
    if path and labels:
        return PreLabels(path, [path / each.picture for each in labels.doubts()])
    return None


def _labelling(
    stream: Stream, folder: OutputFolder, files: PredictFiles, thinning: Thinning
) -> AbstractContextManager[Labelling]:
    assert files.labels
    card, wanted = stream.pipeline.card, stream.wanted
    classes = [card.classes[index] for index in sorted(set(wanted.class_ids or ()))]
    classes = classes or list(card.classes)
    return labelling(files.labels, folder, card, classes, wanted.threshold, thinning)


def _for_labels(stream: Stream, thinning: Thinning | None) -> Stream:
    """It passes over the frames that `thinning` drops, and gives the close calls too."""
    if not stream.tile:  # in tiles, a weak sighting may take the place of a strong one
        lower = replace(stream.wanted, threshold=lowest_doubtful(stream.wanted.threshold))
        stream = replace(stream, wanted=lower)
    return replace(stream, sieve=thinning.keeps) if thinning else stream


def _is_kept(found: Detections, thinning: Thinning) -> bool:
    if found.frame is None:
        return True
    assert found.picture is not None
    return thinning.keeps(found.picture, found.frame)


def is_at_cap(loaded: Loaded, found: Detections) -> bool:
    """Whether a cap that does not follow the data may have cut these detections short."""
    card = loaded.pipeline.card
    fixed = not card.caps_follow_data or loaded.pipeline.nms_inside
    return fixed and len(found) == card.nms.max_detections


def _without_our_drawings(sources: list[str], out: Path, but: Path | None) -> list[str]:
    """With --out among the sources, each run would otherwise draw on the last one's drawings."""

    def is_drawn(file: Path) -> bool:
        if not recorded(file):
            return False
        inside = file.resolve().is_relative_to
        return inside(out.resolve()) and not (but and inside(but.resolve()))

    drawn = [source for source in sources if not is_url(source) and is_drawn(Path(source))]
    if len(drawn) == len(sources):
        raise UserError(f"Every source is an earlier output in {out}. Choose another --out.")
    report_files("Skipped", drawn, "drawn by an earlier run")
    left_out = set(drawn)
    return [source for source in sources if source not in left_out]
