#!/usr/bin/env bash
# Runs the light install on emulated 64-bit ARM, and compares its detections with this machine's.
#   scripts/check_aarch64.sh PICTURE EXPORT...       ONNX or ncnn exports of PicoDet
# Needs micromamba, and Debian's qemu-user and g++-aarch64-linux-gnu (for its C library).
set -euo pipefail
if [[ $# -lt 2 ]]; then
  sed -n '2,4s/^# \{0,1\}//p' "$0" >&2
  exit 2
fi
picture="$1"
shift
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh" all
arm="$project_root/.venv-aarch64"

[[ -x "$arm/bin/python3.11" ]] ||
  micromamba create --yes --quiet --prefix "$arm" --channel conda-forge --platform linux-aarch64 python=3.11 libstdcxx libgomp
# Later onnxruntime builds crash under qemu while probing the processor.
uv pip install --quiet --target "$arm/lib/python3.11/site-packages" --python-version 3.11 \
  --python-platform aarch64-manylinux_2_28 --reinstall-package ppdetectors "$project_root" ncnn onnxruntime==1.20.1

results="$(mktemp -d)"
trap 'rm -r "$results"' EXIT
for model in "$@"; do
  picodet predict "$model" "$picture" --json "$results/here.json"
  qemu-aarch64 -L /usr/aarch64-linux-gnu "$arm/bin/python3.11" -I -m picodet \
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
