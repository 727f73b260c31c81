import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.tables._source import Source


def check_output(path: str | Path, protect: Sequence[Path] = ()) -> None:
    if Path(path).exists() and any(Path(path).samefile(other) for other in protect):
        raise InputError(f"{path} is an input. Choose another name for the output.")


@contextmanager
def atomic_path(path: str | Path, protect: Sequence[Path] = ()) -> Iterator[Path]:
    check_output(path, protect)
    draft = Path(path).with_name(f".{os.getpid()}.{Path(path).name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_table(
    frame: pd.DataFrame,
    path: str | Path,
    *,
    like: Source | None = None,
    protect: Sequence[Path] = (),
) -> None:
    with atomic_path(path, protect) as draft:
        frame.to_csv(draft, index=False, sep=like.separator if like else ",")
