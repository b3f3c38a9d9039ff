"""The `eval` command's work: the scores, and their files."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from ppcommon.data.sets import read_sets
from ppcommon.evaluation.job import evaluate
from ppcommon.evaluation.report import write_report
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.files import PathLike, check_outputs, output_folder, write_json
from ppcommon.inference.loading import Loaded
from ppcommon.inference.options import EvalFiles, EvaluateOptions


@dataclass(frozen=True)
class Evaluated:
    result: Evaluation
    detections: PathLike | None
    report: Path | None


def evaluate_to_files(
    loaded: Loaded, model: PathLike, options: EvaluateOptions, files: EvalFiles
) -> Evaluated:
    pipeline = loaded.looking(options.size, options.tile)
    sets = read_sets(options.data, options.images, options.classes, pipeline.card.classes)
    label_files = [file for data in sets for file in data.label_files]
    wanted = files.out is not None or not (files.json or files.detections)
    with output_folder(files.out, "eval") if wanted else nullcontext() as folder:
        figures = _places(files.json, folder and folder / "figures.json")
        detections = _places(files.detections, folder and folder / "detections.json")
        report = folder and folder / "report.html"
        check_outputs([*figures, *detections, report], [model, *label_files])
        result = evaluate(
            *(pipeline, sets, options.split, loaded.threads),
            judge=options.judge,
            backgrounds=options.backgrounds,
        )
        for path in figures:
            write_json(path, result.figures)
        for path in detections:
            write_json(path, result.coco_results())
        if report and result.labelled:
            write_report(result, report)
    return Evaluated(result, next(iter(detections), None), report if result.labelled else None)


def _places(*paths: PathLike | None) -> list[Path]:
    """The user may name the very file that the folder gets anyway."""
    return list({Path(path).resolve(): Path(path) for path in paths if path}.values())
