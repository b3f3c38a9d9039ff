#!/usr/bin/env bash
# Sets up, then runs the linters and the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
source scripts/setup.sh all,openvino,dev

ruff check .
ruff format --check .
mypy
lint-imports | tail -n 20
# By file, since the tests of one file share fixtures that are slow to make.
pytest --numprocesses 2 --dist loadfile "$@"
