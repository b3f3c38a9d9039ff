#!/usr/bin/env bash
# Installs the project with the given extras into .venv, unless that is up to date.
# Other scripts source this file, which leaves the environment's commands on their PATH.
#   source scripts/setup.sh [EXTRAS]      default: all
project_root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"

install_project() {
  local extras="$1" venv="$project_root/.venv" python="" candidate stamp
  stamp="$venv/.installed-$(cat "$project_root"/{pyproject.toml,setup.py,scripts/setup.sh} | cksum | cut -d' ' -f1)-$extras"
  if [[ ! -e "$stamp" ]]; then
    for candidate in ${PYTHON:-python3 python3.12 python3.11 python3.10}; do
      if "$candidate" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 12))' 2>/dev/null; then
        python="$candidate"
        break
      fi
    done
    if [[ -z "$python" ]]; then
      echo "Python 3.10, 3.11 or 3.12 is needed. Install one, or name it in PYTHON." >&2
      return 2
    fi
    echo "Installing into $venv" >&2
    [[ -x "$venv/bin/pip" ]] || "$python" -m venv "$venv" || return
    # uv installs in seconds what takes pip minutes, but does not read pip's settings.
    "$venv/bin/pip" install --quiet --disable-pip-version-check uv || return
    local index
    index="${PIP_INDEX_URL:-$("$venv/bin/pip" config get global.index-url 2>/dev/null || true)}"
    local install=("$venv/bin/uv" pip install --quiet --compile-bytecode --python "$venv/bin/python"
      ${index:+--default-index "$index"})
    "${install[@]}" --editable "${project_root}[$extras]" || return
    # PaddleSlim's requirements would overwrite our OpenCV, so no extra can list it.
    if [[ ",$extras," == *,all,* || ",$extras," == *,nas,* ]]; then
      "${install[@]}" --no-deps paddleslim==2.6.0 || return
    fi
    if ! "$venv/bin/python" -c 'import ctypes, sys; sys.platform != "linux" or ctypes.CDLL("libgomp.so.1")' 2>/dev/null; then
      echo "Paddle needs the system's OpenMP library. Install it (on Debian: apt-get install libgomp1)." >&2
      return 2
    fi
    touch "$stamp"
  fi
  export PATH="$venv/bin:$PATH"
}

install_project "${1:-all}"
