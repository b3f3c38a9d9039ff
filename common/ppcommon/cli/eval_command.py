"""`eval`."""

from pathlib import Path
from typing import Any

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import EvaluateCall, LoadCall
from ppcommon.cli.commands import EvalFiles
from ppcommon.cli.output import output_folder, percent, refuse_overwriting, table
from ppcommon.data.reading import read_dataset
from ppcommon.evaluation.report import write_report
from ppcommon.files import write_json
from ppcommon.options import Given

_OVERALL = (
    ("AP", "AP50", "AP75", "AP_small", "AP_medium", "AP_large", "VOC_AP50"),
    ("AR1", "AR10", "AR100", "AR_small", "AR_medium", "AR_large"),
)
_PER_CLASS = ("AP", "AP50", "precision", "recall", "F1")


def run(
    calls: Calls, source: Given[LoadCall], given: Given[EvaluateCall], files: Given[EvalFiles]
) -> None:
    json, detections, out = files.options.json, files.options.detections, files.options.out
    refuse_overwriting([json, detections], [source.options.model, given.options.data])
    result = calls.load(**source.named).evaluate(**given.named)
    refuse_overwriting(
        [json, detections], read_dataset(given.options.data, given.options.images).label_files
    )
    folder = output_folder(out, "eval", needed=not (json or detections))
    for path in filter(None, [json, folder and folder / "figures.json"]):
        write_json(path, result.figures)
    for path in filter(None, [detections, folder and folder / "detections.json"]):
        write_json(path, result.coco_results())
    if not result.labelled:
        where = detections or (folder and folder / "detections.json")
        print(
            "The pictures have no labels, so there are no figures.",
            f"Detections: {where}" if where else "",
        )
        return
    _print_figures(result.figures)
    if folder:
        write_report(result, Path(folder) / "report.html")
        print(f"Report: {folder / 'report.html'}")


def _print_figures(figures: dict[str, Any]) -> None:
    rows = [
        [row["name"], row["objects"], *(percent(row[key]) for key in _PER_CLASS)]
        for row in figures["classes"]
        if row["objects"]
    ]
    print(table([["class", "objects", *_PER_CLASS], *rows]), end="\n\n")
    for keys in _OVERALL:
        print("  ".join(f"{key} {percent(figures[key])}" for key in keys))
    print(
        f"{figures['pictures']} pictures of '{figures['split']}', at most {figures['max_detections']} "
        f"detections each. Best threshold: {figures['threshold']:.2f}"
    )
    if figures["trained_on"]:
        print(f"The model trained on {figures['trained_on']} of these pictures.")
