"""`export`."""

from typing import Any

from ppcommon.api.calls import Calls


def run(calls: Calls, model: str, max_detections: int | None, **options: Any) -> None:
    print(calls.load(model, device="cpu", max_detections=max_detections).export(**options))
