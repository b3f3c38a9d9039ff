#!/usr/bin/env bash
# Installs the benchmarks' peers: PaddleDetection into .venv-peer, and Ultralytics into .venv-ultralytics.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../setup.sh" all,openvino,dev
peer="$project_root/.venv-peer"
uv venv --quiet --clear --python 3.11 "$peer"
uv pip install --quiet --compile-bytecode --python "$peer" paddlepaddle==2.6.2 'numpy<2' \
  'setuptools<70' 'opencv-python-headless<4.11' scipy scikit-learn pandas matplotlib pyyaml tqdm pycocotools \
  shapely terminaltables typeguard requests six packaging
uv pip install --quiet --python "$peer" --no-deps paddledet==2.6.0
peer="$project_root/.venv-ultralytics"
uv venv --quiet --clear --python 3.11 "$peer"
uv pip install --quiet --python "$peer" torch==2.14.1 torchvision==0.29.1 ultralytics==8.4.190
