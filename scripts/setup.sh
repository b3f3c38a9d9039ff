#!/usr/bin/env bash
# Calls environment.py, and leaves the environment's commands on the PATH of whoever sources this.
#   source scripts/setup.sh [EXTRAS]      default: all
project_root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"

set_up() {
  "${PYTHON:-python3}" "$project_root/scripts/environment.py" "$1" || return
  export PATH="$project_root/.venv/bin:$PATH"
}

set_up "${1:-all}"
