"""Python imports this first in each process that a test starts, which then ends a fifth sooner.

The libraries hold millions of objects, which the collector would search again and again.
"""

import atexit
import gc

gc.set_threshold(50_000, 20, 20)
atexit.register(gc.freeze)
