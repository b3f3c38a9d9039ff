"""`predict`."""

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import LoadCall
from ppcommon.errors import UserError
from ppcommon.inference.options import PredictFiles, PredictOptions
from ppcommon.inference.predict_job import is_at_cap, predict_to_files
from ppcommon.options import Given
from ppcommon.progress import log
from ppcommon.runtime.detections import Detections
from ppcommon.text import printable
from ppcommon.urls import is_url, shown


def run(
    calls: Calls, source: Given[LoadCall], given: Given[PredictOptions], files: Given[PredictFiles]
) -> int:
    detector, failures = calls.load(**source.named), []
    last = files.options.sources[-1]
    last = shown(last) if is_url(last) else last

    def show(found: Detections) -> None:
        note = " (the cap; --max-detections raises it)" if is_at_cap(detector, found) else ""
        print(found.summary() + note, flush=found.time is not None)
        if found.time is not None and found.frame == 0 and found.source != last:
            log.warning("%s is live, so the sources after it wait until it is lost.", found.source)

    def report(error: UserError) -> None:
        failures.append(error)
        log.error("%s: error: %s", calls.family.name, printable(str(error)))

    predict_to_files(detector, given.options, files.options, show, report, [source.options.model])
    return 2 if failures else 0
