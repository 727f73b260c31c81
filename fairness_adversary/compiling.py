"""Compiles hot loops with numba."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **options: Any) -> Function:
    """`numba.njit` with these options, free of the GIL, and cached if any folder can hold it.

    A change to any file of the function's package compiles it anew.
    """
    import numba

    # numba watches only the function's own file, though it builds in the kernels and constants of
    # others. It names its cache by the function, so the name carries the version of them all.
    name, package = function.__qualname__, str(function.__module__).partition(".")[0]
    function.__qualname__ = f"{name}_{_version_of(package)}"
    # Only a kernel that is passed as a value needs that wrapper, and it takes time to compile.
    options = {"nogil": True, "no_cfunc_wrapper": True} | options
    try:
        kernel = numba.njit(cache=True, **options)(function)
    except RuntimeError:
        kernel = numba.njit(**options)(function)
    function.__qualname__ = kernel.__qualname__ = name
    return cast(Function, kernel)


@cache
def _version_of(package: str) -> str:
    folders = getattr(sys.modules.get(package), "__path__", ())
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]
