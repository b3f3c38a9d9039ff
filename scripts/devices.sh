#!/usr/bin/env bash
# Sourced by the jobs that run on several devices. It reads:
#   DEVICES=0,1,2,3,4,5,6,7   this machine's GPUs (default: 0), or `cpu:N` for N processes
#   NODES=2 MASTER=HOST:PORT  several machines: run the same line on each
# The jobs use the environment that is active, since Paddle's GPU build is installed by hand.
devices="${DEVICES:-0}" nodes="${NODES:-1}"
if [[ "$devices" == cpu:* ]]; then
  count="${devices#cpu:}" device=cpu placement=(--nproc_per_node "$count")
  export PADDLE_DISTRI_BACKEND=gloo
else
  count="$(tr ',' '\n' <<<"$devices" | wc -l)" device=gpu placement=(--devices "$devices")
fi
device_count=$((count * nodes))

# launch FAMILY COMMAND [ARGUMENT]...
launch() {
  local program
  program="$(command -v "$1")" || {
    echo "There is no $1 command. Activate the environment that it is installed in." >&2
    exit 2
  }
  shift
  if ((device_count == 1)); then
    [[ "$device" == cpu ]] || export FLAGS_selected_gpus="$devices"  # as the launcher would
    exec "$program" "$@" --device "$device"
  fi
  exec python -m paddle.distributed.launch "${placement[@]}" --nnodes "$nodes" \
    ${MASTER:+--master "$MASTER"} "$program" "$@" --device "$device"
}

# paper_batch FAMILY MODEL sets `batching`: options that accumulate batches of BATCH pictures
# (default: the paper's) until their total is the paper's, so that its rate and schedule hold.
paper_batch() {
  local recipe total each accumulate
  recipe="$(python -c "
import sys, $1
try:
    recipe = $1.FAMILY.config(sys.argv[1]).paper
except $1.UserError as error:
    sys.exit(str(error))
print(recipe.total_batch, recipe.total_batch // recipe.devices)" "$2")"
  read -r total each <<<"$recipe"
  each="${BATCH:-$each}"
  accumulate=$((total / (each * device_count)))
  # shellcheck disable=SC2034
  batching=(--batch "$each" --accumulate $((accumulate > 0 ? accumulate : 1)))
}
