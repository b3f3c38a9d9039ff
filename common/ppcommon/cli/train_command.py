"""`train`."""

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import TrainCall
from ppcommon.cli.output import percent
from ppcommon.data.sets import Paths, listed
from ppcommon.options import Given
from ppcommon.systems import as_typed
from ppcommon.training.history import Run


def run(calls: Calls, given: Given[TrainCall]) -> None:
    result = calls.train(**given.named)
    if result.writer:
        print_next_steps(calls, result, given.options.data)


def print_next_steps(calls: Calls, result: Run, data: Paths) -> None:
    settings = result.settings
    images = ["--images", str(settings.images)] if settings.images else []
    classes = ["--classes", *map(str, listed(settings.classes))] if settings.classes else []
    sets = map(str, listed(settings.val or data))
    name, best = calls.family.name, str(result.best)
    print(f"Best AP {percent(result.ap)}, AP50 {percent(result.ap50)}: {best}\nNext:")
    print(" ", as_typed(name, "eval", best, *sets, *images, *classes))
    print(" ", as_typed(name, "predict", best, "PICTURES"))
    print(" ", as_typed(name, "export", best, "--format", "lite"))
