"""Lets `python experiments/reproduce` import this package and the scripts beside it."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    # The baselines use one thread, so the solvers that are timed beside them get no more.
    os.environ["NUMBA_NUM_THREADS"] = "1"
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from reproduce.command import main

    main()
