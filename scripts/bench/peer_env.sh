#!/usr/bin/env bash
# Installs the benchmarks' peer, PaddleDetection, into an environment of its own: .venv-peer.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../setup.sh" all,openvino,dev
peer="$project_root/.venv-peer"
uv venv --quiet --clear --python 3.11 "$peer"
uv pip install --quiet --compile-bytecode --python "$peer" paddlepaddle==2.6.2 'numpy<2' \
  'setuptools<70' 'opencv-python-headless<4.11' scipy scikit-learn pandas matplotlib pyyaml tqdm pycocotools \
  shapely terminaltables typeguard requests six packaging
uv pip install --quiet --python "$peer" --no-deps paddledet==2.6.0
