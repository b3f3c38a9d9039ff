#!/usr/bin/env bash
# A paper's COCO run on one device, several, or several machines, at the paper's total batch.
#   [DEVICES=0,1,2,3] [NODES=2 MASTER=IP:PORT] [BATCH=32] scripts/train_paper.sh MODEL COCO [TRAIN OPTIONS]
set -euo pipefail
if [[ $# -lt 2 ]]; then
  sed -n '2,3s/^# \{0,1\}//p' "$0" >&2
  exit 2
fi
model="$1" data="$2"
shift 2
family=ppyolo
# A config names its base, or is whole, as a search writes it. Only PicoDet's have cuts.
if [[ "$(basename "$model")" == picodet* ]] || grep -qsE '^(base:.*picodet|cuts)' -- "$model"; then
  family=picodet
fi

exec python "$(dirname "$0")/launch.py" --paper-batch "$model" \
  "$family" train "$data" --model "$model" --recipe paper "$@"
