"""Sizes past which input is refused, before it can exhaust the memory."""

from fairness_adversary.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000
MAX_BYTES = 4_000_000_000


def check_shape(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"The table has more than {limit:,} {unit}, which is the limit. "
                "Export only the columns that you need, or a random sample of the rows."
            )


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The data take more than {MAX_BYTES / 1e9:g} GB uncompressed, which is the limit. "
            "Export only the columns that you need, or a random sample of the rows."
        )
