"""`predict`."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import LoadCall
from ppcommon.cli.output import output_folder, refuse_overwriting
from ppcommon.errors import UserError
from ppcommon.inference.options import PredictFiles, PredictOptions
from ppcommon.options import Given
from ppcommon.progress import log
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.sources import expand
from ppcommon.runtime.writers import LABEL_WRITERS, OutputFolder, drawing_writer, json_writer


def run(
    calls: Calls, source: Given[LoadCall], given: Given[PredictOptions], where: Given[PredictFiles]
) -> int:
    json, labels, out = where.options.json, where.options.labels, where.options.out
    files = expand(where.options.sources)
    refuse_overwriting([json], [source.options.model, *files])
    detector = calls.load(**source.named)
    failures = []

    def report(error: UserError) -> None:
        failures.append(error)
        log.error("%s: error: %s", calls.family.name, error)

    results = detector.stream(files, **given.named, on_error=report)
    path = output_folder(out, "predict", needed=bool(labels or not json))
    cap, status, done = detector.card.nms.max_detections, 0, 0
    with ExitStack() as stack:
        writers = [stack.enter_context(json_writer(Path(json)))] if json else []
        if path:
            folder = OutputFolder(path, files, reserved=json)
            writers.append(
                stack.enter_context(
                    LABEL_WRITERS[labels](folder, detector.card)
                    if labels
                    else drawing_writer(folder, detector.threads)
                )
            )
        try:
            for found in results:
                for write in writers:
                    write(found)
                done += 1
                print(
                    _summary(found) + " (the cap; --max-detections raises it)" * (len(found) == cap)
                )
        except KeyboardInterrupt:  # how a camera is stopped; what was found so far is kept
            status = 130
    if path and done:
        log.info("Wrote %s to %s", "labels" if labels else "drawn pictures", path)
    return status or (2 if failures else 0)


def _summary(found: Detections) -> str:
    counts = ", ".join(
        f"{count} {name}" for name, count in Counter(found.labels.tolist()).most_common()
    )
    frame = "" if found.frame is None else f" frame {found.frame}"
    return f"{found.source}{frame}: {counts or 'nothing'}"
