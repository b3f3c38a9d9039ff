"""`import`."""

from ppcommon.api.calls import Calls


def run(calls: Calls, file: str, model: str, out: str, classes: str | None) -> None:
    print(calls.import_weights(file, model, out, classes))
