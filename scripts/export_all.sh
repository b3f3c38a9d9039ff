#!/usr/bin/env bash
# Exports a checkpoint to every format, checking AP on DATA, and times each on this machine.
#   scripts/export_all.sh picodet|ppyolo MODEL DATA OUT
set -euo pipefail
if [[ $# -ne 4 ]]; then
  sed -n '2,3s/^# \{0,1\}//p' "$0" >&2
  exit 2
fi
family="$1" model="$2" data="$3" out="$4"
for format in onnx ncnn paddle lite; do
  "$family" export "$model" --format "$format" --data "$data" --out "$out/$format"
done
"$family" bench "$out"/{onnx,ncnn,paddle,lite}
