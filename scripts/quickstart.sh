#!/usr/bin/env bash
# Sets up, then trains, evaluates, exports and draws.
#   scripts/quickstart.sh                        on generated shapes, from scratch
#   scripts/quickstart.sh DATA [TRAIN OPTIONS]   on your own data, from the official weights
set -euo pipefail
scripts="$(cd "$(dirname "$0")" && pwd)"
# shellcheck source=scripts/setup.sh
source "$scripts/setup.sh" all

out=runs/quickstart
number=1
while [[ -e "$out" ]]; do out="runs/quickstart-$((++number))"; done

if [[ $# -gt 0 && "$1" != -* ]]; then
  data="$1"
  shift
  training=()
else
  data="$out/shapes"
  python "$scripts/make_shapes.py" "$data"
  training=(--weights none --size 160 --epochs 10)
fi

step() {
  printf '\n$ picodet %s\n' "$*" >&2
  picodet "$@"
}

step train "$data" ${training[@]+"${training[@]}"} "$@" --out "$out/train"
step eval "$out/train/best.safetensors" "$data" --out "$out/eval"
step export "$out/train/best.safetensors" --format onnx --data "$data" --out "$out/export"

pictures=()
while IFS= read -r picture; do pictures+=("$picture"); done < <(python -c '
import sys
from ppcommon.data.reading import read_dataset
for sample in read_dataset(sys.argv[1]).split().samples[:12]:
    print(sample.path)' "$data")
step predict "$out/export/model.onnx" "${pictures[@]}" --out "$out/pictures"

# Last, because it alone needs a second Python; without one, everything else still stands.
step export "$out/train/best.safetensors" --format lite --out "$out/export" ||
  echo "There is no Paddle Lite export, for the reason above." >&2

cat <<DONE

Drawn pictures:  $out/pictures
Report:          $out/eval/report.html
Exports:         $out/export
To use the picodet and ppyolo commands yourself: source $project_root/.venv/bin/activate
DONE
