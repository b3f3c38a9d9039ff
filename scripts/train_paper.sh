#!/usr/bin/env bash
# A paper's COCO run on one device, several, or several machines, at the paper's total batch.
#   scripts/train_paper.sh MODEL COCO [TRAIN OPTIONS]
#
#   DEVICES=0,1,2,3,4,5,6,7   this machine's GPUs (default: 0), or `cpu:N` for N processes
#   NODES=2 MASTER=HOST:PORT  several machines: run the same line on each
#   BATCH=32                  pictures on one device at once (default: the paper's)
#
# Batches are accumulated until the total is the paper's, so its rate and schedule hold.
# It uses the environment that is active, since Paddle's GPU build is installed by hand.
set -euo pipefail
if [[ $# -lt 2 ]]; then
  sed -n '2,10s/^# \{0,1\}//p' "$0" >&2
  exit 2
fi
model="$1" data="$2"
shift 2
family=ppyolo
[[ "$(basename "$model")" != picodet* ]] || family=picodet

devices="${DEVICES:-0}" nodes="${NODES:-1}"
if [[ "$devices" == cpu:* ]]; then
  count="${devices#cpu:}" device=cpu placement=(--nproc_per_node "$count")
  export PADDLE_DISTRI_BACKEND=gloo
else
  count="$(tr ',' '\n' <<<"$devices" | wc -l)" device=gpu placement=(--devices "$devices")
fi

recipe="$(python -c "
import sys, $family
try:
    recipe = $family.FAMILY.config(sys.argv[1]).paper
except $family.UserError as error:
    sys.exit(str(error))
print(recipe.total_batch, recipe.total_batch // recipe.devices)" "$model")"
read -r total paper_batch <<<"$recipe"
batch="${BATCH:-$paper_batch}"
accumulate=$((total / (batch * count * nodes)))

exec python -m paddle.distributed.launch "${placement[@]}" --nnodes "$nodes" ${MASTER:+--master "$MASTER"} \
  "$(command -v "$family")" train "$data" --model "$model" --recipe paper --device "$device" \
  --batch "$batch" --accumulate $((accumulate > 0 ? accumulate : 1)) "$@"
