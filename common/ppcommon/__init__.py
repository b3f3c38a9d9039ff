"""What both detector families share."""

import os
import warnings

# Paddle's advice on compiling extensions and on porting from PyTorch; neither concerns our users.
warnings.filterwarnings("ignore", message=r"No ccache found|\s*Non compatible API", module="paddle")

# A waiting OpenMP thread spins for milliseconds by default. Beside one busy program, that makes
# short kernels many times slower. The library reads this as it loads, so it is set before Paddle does.
if SPINNING_IS_OURS := not {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & set(os.environ):
    os.environ["GOMP_SPINCOUNT"] = "1000"
