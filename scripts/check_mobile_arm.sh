#!/usr/bin/env bash
# Runs the tests of mobile/ on two emulated 64-bit ARM boards, with both real runtimes.
#   scripts/check_mobile_arm.sh LITE_DIR NCNN_DIR [PICTURE EXPORT...]
# Both folders hold include and lib for aarch64; "" leaves a runtime out. Any exports given are
# compared with Python on that picture too. See docs/mobile.md.
set -euo pipefail
if [[ $# -lt 2 || $# -eq 3 ]]; then
  sed -n '2,5s/^# \{0,1\}//p' "$0" >&2
  exit 2
fi
PPDETECTORS_LITE_DIR="${1:+$(realpath -e "$1")}"
PPDETECTORS_NCNN_DIR="${2:+$(realpath -e "$2")}"
PPDETECTORS_MOBILE_OWN="${3:+$(realpath -e "${@:3}")}"
scratch="$(mktemp -d)"
trap 'rm -r "$scratch"' EXIT
export PPDETECTORS_LITE_DIR PPDETECTORS_NCNN_DIR PPDETECTORS_MOBILE_OWN
export PPDETECTORS_MOBILE_REQUIRED=1 PPDETECTORS_MOBILE_BUILD="${PPDETECTORS_MOBILE_BUILD:-$scratch}"

cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
source scripts/setup.sh all,openvino,dev
PPDETECTORS_BOARD=pi4 pytest -q tests/mobile
# Only the runtimes have other code for this board, which has fp16.
PPDETECTORS_BOARD=sd865 pytest -q -s tests/mobile/test_runtimes.py
