"""Sets up, then runs the linters and the tests. Arguments go to pytest."""

import os
import sys

from environment import ROOT, run, set_up

if __name__ == "__main__":
    os.chdir(ROOT)
    set_up("all,openvino,dev")
    os.environ["PYTHONUTF8"] = "1"  # the tests' own files are UTF-8, on Windows too
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("mypy")
    run("lint-imports")
    # By file, since the tests of one file share fixtures that are slow to make.
    run("pytest", "--numprocesses", "2", "--dist", "loadfile", *sys.argv[1:])
