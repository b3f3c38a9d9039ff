#!/usr/bin/env bash
# Compares every op and a training step on a GPU with the CPU's, and prints the speeds.
#   scripts/check_gpu.sh [--device cpu] [--quick]
# It uses the environment that is active, since Paddle's GPU build is installed by hand.
cd "$(dirname "$0")/.." && exec python -m scripts.gpu_check "$@"
