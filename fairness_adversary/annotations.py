"""Reads the annotations of users' code, which may name types imported for checking only.

Since Python 3.14, `inspect` evaluates annotations when it is asked for a signature, and such a
name would raise `NameError`.
"""

import inspect
import sys
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format

    _SIGNATURE = {"annotation_format": Format.FORWARDREF}
    _CLASS = {"format": Format.FORWARDREF}
else:
    _SIGNATURE: dict[str, Any] = {}
    _CLASS: dict[str, Any] = {}


def signature_of(function: Callable[..., Any], *, follow_wrapped: bool = True) -> inspect.Signature:
    """`inspect.signature`, with each parameter's annotation as text."""
    found = inspect.signature(function, follow_wrapped=follow_wrapped, **_SIGNATURE)
    return inspect.Signature(
        [one.replace(annotation=str(one.annotation)) for one in found.parameters.values()]
    )


def annotations_of(cls: type) -> dict[str, Any]:
    """The annotations of the class itself, without those of its bases."""
    return inspect.get_annotations(cls, **_CLASS)
