"""`import`."""

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import ImportCall
from ppcommon.options import Given


def run(calls: Calls, given: Given[ImportCall]) -> None:
    print(calls.import_weights(**given.named))
