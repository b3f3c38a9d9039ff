"""Sets up, then trains, evaluates, exports and draws.

python scripts/quickstart.py                        on generated shapes, from scratch
python scripts/quickstart.py DATA [TRAIN OPTIONS]   on your own data, from the official weights
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

from environment import COMMANDS, ROOT, call, command, run, set_up

_FROM_SCRATCH = ["--weights", "none", "--size", "160", "--epochs", "10"]
_SOME_PICTURES = """
import json, sys
from ppcommon.data.reading import read_dataset
print(json.dumps([sample.path for sample in read_dataset(*sys.argv[1:]).split().samples[:12]]))
"""


def step(*words: object, needed: bool = True) -> int:
    print("\n$ picodet", *words, file=sys.stderr)
    status = call("picodet", *words)
    if status and needed:
        sys.exit(status)
    return status


def data_options(data: str, options: list[str]) -> argparse.Namespace:
    """Those of `train` that the later steps need too."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--val", default=data)
    parser.add_argument("--images", nargs=1, default=[])
    parser.add_argument("--classes", nargs="+", action="extend", default=[])
    return parser.parse_known_args(options)[0]


def main(options: list[str]) -> None:
    set_up("all")
    names = (
        f"quickstart-{number}" if number > 1 else "quickstart" for number in itertools.count(1)
    )
    out = next(Path("runs", name) for name in names if not Path("runs", name).exists())
    if options and not options[0].startswith("-"):
        data, *options = options
    else:
        data, options = str(out / "shapes"), _FROM_SCRATCH + options
        run("python", ROOT / "scripts/make_shapes.py", data)

    best, exports = out / "train/best.safetensors", out / "export"
    step("train", data, *options, "--out", out / "train")
    given = data_options(data, options)
    scored = [given.val]
    for name, words in (("--images", given.images), ("--classes", given.classes)):
        scored += [name, *words] if words else []
    step("eval", best, *scored, "--out", out / "eval")
    step("export", best, "--format", "onnx", "--data", *scored, "--out", exports)
    listing = [command("python"), "-c", _SOME_PICTURES, given.val, *given.images]
    pictures = json.loads(subprocess.check_output(listing))
    step("predict", exports / "model.onnx", *pictures, "--out", out / "pictures")
    # Last, because it alone needs a second Python; without one, everything else still stands.
    if step("export", best, "--format", "lite", "--out", exports, needed=False):
        print("There is no Paddle Lite export, for the reason above.", file=sys.stderr)

    activate = f"{'' if os.name == 'nt' else 'source '}{COMMANDS / 'activate'}"
    print(f"\nDrawn pictures:  {out / 'pictures'}")
    print(f"Report:          {out / 'eval/report.html'}")
    print(f"Exports:         {exports}")
    print(f"To use the picodet and ppyolo commands yourself: {activate}")


if __name__ == "__main__":
    main(sys.argv[1:])
