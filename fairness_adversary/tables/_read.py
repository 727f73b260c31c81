import hashlib
from pathlib import Path

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.tables._source import Source


def read_table(path: str | Path) -> tuple[pd.DataFrame, Source]:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    return frame, Source(path, hashlib.sha256(path.read_bytes()).hexdigest(), "csv")
