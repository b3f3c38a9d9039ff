"""What both detector families share."""

import warnings

# Paddle's advice on compiling extensions and on porting from PyTorch; neither concerns our users.
warnings.filterwarnings("ignore", message=r"No ccache found|\s*Non compatible API", module="paddle")
