"""The `predict` command's work: detections for every source, written as they come."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ppcommon.errors import UserError
from ppcommon.files import PathLike, check_outputs, output_folder
from ppcommon.inference.loading import Loaded
from ppcommon.inference.options import PredictFiles, PredictOptions
from ppcommon.inference.predicting import stream_for
from ppcommon.ledger import recorded
from ppcommon.progress import log
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.sources import expand, report_files
from ppcommon.runtime.prelabels import LABEL_WRITERS
from ppcommon.runtime.writers import OutputFolder, drawing_writer, json_writer


def predict_to_files(
    loaded: Loaded,
    model: PathLike,
    options: PredictOptions,
    files: PredictFiles,
    on_found: Callable[[Detections], None],
    on_error: Callable[[UserError], None],
) -> None:
    """Ctrl-C is how a camera is stopped: what was found is written, and then it is raised."""
    sources = expand(files.sources)
    if files.out is not None:
        sources = _without_our_drawings(sources, Path(files.out))
    check_outputs([files.json], [model, *sources])
    results = stream_for(loaded, options, keep_pictures=True).many(sources, on_error)
    path, interrupted, done = None, False, 0
    with ExitStack() as stack:
        writers = []
        if files.out is not None or files.labels or not files.json:
            path = stack.enter_context(output_folder(files.out, "predict"))
            folder = OutputFolder(path, sources, reserved=files.json)
            writer = (
                LABEL_WRITERS[files.labels](folder, loaded.pipeline.card)
                if files.labels
                else drawing_writer(folder, loaded.threads)
            )
            writers.append(stack.enter_context(writer))
        if files.json:
            writers.append(stack.enter_context(json_writer(Path(files.json))))
        try:
            for found in results:
                for write in writers:
                    write(found)
                done += 1
                on_found(found)
        except KeyboardInterrupt:
            interrupted = True
    if path and done:
        log.info("Wrote %s to %s", "labels" if files.labels else "drawn pictures", path)
    if interrupted:
        raise KeyboardInterrupt


def is_at_cap(loaded: Loaded, found: Detections) -> bool:
    """Whether a cap that does not follow the data may have cut these detections short."""
    card = loaded.pipeline.card
    fixed = not card.caps_follow_data or loaded.pipeline.nms_inside
    return fixed and len(found) == card.nms.max_detections


def _without_our_drawings(sources: list[str], out: Path) -> list[str]:
    """With --out among the sources, each run would otherwise draw on the last one's drawings."""
    inside = out.resolve()
    drawn = [s for s in sources if recorded(Path(s)) and Path(s).resolve().is_relative_to(inside)]
    if len(drawn) == len(sources):
        raise UserError(f"Every source is an earlier output in {out}. Choose another --out.")
    report_files("Skipped", drawn, "drawn by an earlier run")
    left_out = set(drawn)
    return [source for source in sources if source not in left_out]
