"""What both detector families share."""

import os
import warnings

# Paddle's advice on compiling extensions and on porting from PyTorch; neither concerns our users.
warnings.filterwarnings("ignore", message=r"No ccache found|\s*Non compatible API", module="paddle")

# A waiting OpenMP thread spins for milliseconds by default. Beside one busy program, that makes
# short kernels many times slower. The library reads this as it loads, so it is set before Paddle does.
OUR_SPINS = "1k"  # an unusual spelling, by which a child process too tells it from the user's
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", OUR_SPINS)
