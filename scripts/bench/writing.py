"""CPU seconds to write many small files into one folder under the file rule, and again over them."""

import tempfile
import time
from pathlib import Path

from ppcommon.files import atomic


def seconds_to_write(folder: Path, count: int, text: str) -> float:
    began = time.process_time()
    for number in range(count):
        with atomic(folder / f"{number}.txt") as scratch:
            scratch.write_text(f"{text} {number}\n")
    return time.process_time() - began


if __name__ == "__main__":
    for files in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as temporary:
            new, again = (seconds_to_write(Path(temporary), files, text) for text in "ab")
        print(f"{files:>7,} files: new {new:.1f} s, replaced {again:.1f} s", flush=True)
