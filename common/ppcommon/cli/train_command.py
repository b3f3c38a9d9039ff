"""`train`."""

import shlex
from typing import TYPE_CHECKING, Any

from ppcommon.api.calls import Calls
from ppcommon.cli.output import percent
from ppcommon.text import parse_yaml

if TYPE_CHECKING:
    from ppcommon.training.run import Run


def run(calls: Calls, data: str, **options: Any) -> None:
    result = calls.train(data, **with_parsed_settings(options))
    if result.writer:
        print_next_steps(calls, result, options["val"] or data, options["images"])


def with_parsed_settings(options: dict[str, Any]) -> dict[str, Any]:
    return options | {
        "set": {key: parse_yaml(value, f"--set {key}") for key, value in options["set"]}
    }


def print_next_steps(calls: Calls, result: "Run", data: str, images: str | None) -> None:
    name, best = calls.family.name, str(result.best)
    print(f"Best AP {percent(result.ap)}, AP50 {percent(result.ap50)}: {best}\nNext:")
    print(" ", shlex.join([name, "eval", best, data, *(["--images", images] if images else [])]))
    print(" ", shlex.join([name, "predict", best, "PICTURES"]))
    print(" ", shlex.join([name, "export", best, "--format", "lite"]))
