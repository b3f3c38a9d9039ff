#!/usr/bin/env bash
# A search on this machine's CPU, or with DEVICES on GPUs. Run it again with --resume after a kill.
#   [DEVICES=0,1,2,3] scripts/search.sh DATA BUDGET [SEARCH OPTIONS]
# With --paper first: the paper's supernet, space and recipe, from random weights.
#   [DEVICES=…] [NODES=2 MASTER=IP:PORT] [BATCH=32] scripts/search.sh --paper COCO BUDGET [SEARCH OPTIONS]
set -euo pipefail
paper=false
if [[ "${1:-}" == --paper ]]; then
  paper=true
  shift
fi
if [[ $# -lt 2 ]]; then
  sed -n '2,5s/^# \{0,1\}//p' "$0" >&2
  exit 2
fi
data="$1" budget="$2"
shift 2

launch=(python "$(dirname "$0")/launch.py")
if $paper; then
  model=picodet-supernet-320
  launch+=(--paper-batch "$model")
  set -- --model "$model" --space paper --recipe paper --weights none "$@"
fi
DEVICES="${DEVICES:-cpu:1}" exec "${launch[@]}" picodet search "$data" --budget "$budget" "$@"
