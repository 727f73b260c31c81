"""Lets `python experiments/reproduce` import this package and the scripts beside it."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from reproduce.command import main

    main()
