import signal
import subprocess
import sys

import pytest


@pytest.mark.linux
def test_sigterm_ends_a_run_without_paddles_handler():
    program = (
        "import os, signal; from ppcommon.training.devices import join_devices; "
        "join_devices('cpu'); os.kill(os.getpid(), signal.SIGTERM)"
    )
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ended.returncode == -signal.SIGTERM and "Traceback" not in ended.stdout + ended.stderr
