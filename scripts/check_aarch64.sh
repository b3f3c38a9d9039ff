#!/usr/bin/env bash
# Runs the light install on emulated 64-bit ARM, and compares its detections with this machine's.
#   scripts/check_aarch64.sh PICTURE EXPORT...       ONNX or ncnn exports of PicoDet
# Needs what scripts/bench/arm.py needs, and shares its Python. See docs/arm.md.
set -euo pipefail
if [[ $# -lt 2 ]]; then
  sed -n '2,4s/^# \{0,1\}//p' "$0" >&2
  exit 2
fi
picture="$1"
shift
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh" all
arm() { PYTHONPATH="$project_root" python -m scripts.bench.arm_tools "$@"; }

results="$(mktemp -d)"
trap 'rm -r "$results"' EXIT
arm_python="$(arm python)"
arm install "$results/packages" "$project_root"
picodet='import runpy, sys; sys.path.append(sys.argv.pop(1)); runpy.run_module("picodet", run_name="__main__")'
for model in "$@"; do
  picodet predict "$model" "$picture" --json "$results/here.json"
  # -S leaves out that Python's own packages, so that only the light install is seen.
  arm run pi4 "$arm_python" -IS -c "$picodet" "$results/packages" \
    predict "$model" "$picture" --threads 1 --json "$results/arm.json"
  python - "$results" <<'COMPARE'
import json, pathlib, sys
import numpy as np

here, arm = (json.loads(pathlib.Path(sys.argv[1], name).read_text())[0]["detections"] for name in ("here.json", "arm.json"))
assert here and [row["label"] for row in here] == [row["label"] for row in arm], (here, arm)
for key, limit in (("score", 0.02), ("box", 2.0)):  # OpenCV's resize rounds differently on ARM
    np.testing.assert_allclose([row[key] for row in arm], [row[key] for row in here], atol=limit)
print(f"The {len(here)} detections are the same on aarch64.")
COMPARE
done
