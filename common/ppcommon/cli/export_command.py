"""`export`."""

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import ExportCall
from ppcommon.cli.commands import ExportSource
from ppcommon.options import Given


def run(calls: Calls, source: Given[ExportSource], given: Given[ExportCall]) -> None:
    print(calls.load(**source.named, device="cpu").export(**given.named))
