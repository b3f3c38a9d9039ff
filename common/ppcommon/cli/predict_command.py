"""`predict`."""

from collections import Counter

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import LoadCall
from ppcommon.errors import UserError
from ppcommon.inference.options import PredictFiles, PredictOptions
from ppcommon.inference.predict_job import is_at_cap, predict_to_files
from ppcommon.options import Given
from ppcommon.progress import log
from ppcommon.runtime.detections import Detections
from ppcommon.text import printable


def run(
    calls: Calls, source: Given[LoadCall], given: Given[PredictOptions], files: Given[PredictFiles]
) -> int:
    detector, failures = calls.load(**source.named), []

    def show(found: Detections) -> None:
        note = " (the cap; --max-detections raises it)" if is_at_cap(detector, found) else ""
        print(_summary(found) + note)

    def report(error: UserError) -> None:
        failures.append(error)
        log.error("%s: error: %s", calls.family.name, printable(str(error)))

    predict_to_files(detector, source.options.model, given.options, files.options, show, report)
    return 2 if failures else 0


def _summary(found: Detections) -> str:
    counts = ", ".join(
        f"{count} {name}" for name, count in Counter(found.labels.tolist()).most_common()
    )
    frame = "" if found.frame is None else f" frame {found.frame}"
    return f"{printable(found.source)}{frame}: {counts or 'nothing'}"
