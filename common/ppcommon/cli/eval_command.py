"""`eval`."""

from typing import Any

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import LoadCall
from ppcommon.cli.output import percent, table
from ppcommon.data.sets import listed
from ppcommon.inference.eval_job import evaluate_to_files
from ppcommon.inference.options import EvalFiles, EvaluateOptions
from ppcommon.options import Given

_OVERALL = (
    ("AP", "AP50", "AP75", "AP_small", "AP_medium", "AP_large", "VOC_AP50"),
    ("AR1", "AR10", "AR100", "AR_small", "AR_medium", "AR_large"),
)
_PER_CLASS = ("AP", "AP50", "precision", "recall", "F1")


def run(
    calls: Calls, source: Given[LoadCall], given: Given[EvaluateOptions], files: Given[EvalFiles]
) -> None:
    detector = calls.load(**source.named)
    done = evaluate_to_files(detector, source.options.model, given.options, files.options)
    if not done.result.labelled:
        where = f" Detections: {done.detections}" if done.detections else ""
        print(f"The pictures have no labels, so there are no figures.{where}")
    else:
        _print_figures(done.result.figures, list(map(str, listed(given.options.data))))
    if alarms := done.result.alarms:
        classes = ", ".join(f"{name} {count}" for name, count in alarms.by_class.items())
        print(
            f"False alarms on {alarms.pictures_with_alarms} of {alarms.pictures} backgrounds, "
            f"at the model's threshold of {alarms.threshold:.2f}{': ' * bool(classes)}{classes}"
        )
    if done.report:
        print(f"Report: {done.report}")


def _print_figures(figures: dict[str, Any], sets: list[str]) -> None:
    rows = [
        [row["name"], row["objects"], *(percent(row[key]) for key in _PER_CLASS)]
        for row in figures["classes"]
        if row["objects"]
    ]
    print(table([["class", "objects", *_PER_CLASS], *rows]), end="\n\n")
    if len(sets) > 1:
        rows = [
            [name, row["split"], row["pictures"], percent(row["AP"]), percent(row["AP50"])]
            for name, row in zip(sets, figures["sets"], strict=True)
        ]
        print(table([["set", "split", "pictures", "AP", "AP50"], *rows]), end="\n\n")
    for keys in _OVERALL:
        print("  ".join(f"{key} {percent(figures[key])}" for key in keys))
    print(
        f"{figures['pictures']} pictures of '{figures['split']}', at most {figures['max_detections']} "
        f"detections each. Best threshold: {figures['threshold']:.2f}"
    )
    if figures["trained_on"]:
        print(f"The model trained on {figures['trained_on']} of these pictures.")
