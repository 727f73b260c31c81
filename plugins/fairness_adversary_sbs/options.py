"""Checks on the samplers' options."""

import math
from numbers import Integral, Real

import fairness_adversary as fa


def require_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise fa.InputError(f"{name} must be a whole number, {least} or more; got {value!r}.")


def require_positive(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise fa.InputError(f"{name} must be a number above 0; got {value!r}.")


def require_choice(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise fa.InputError(f"{name} must be {' or '.join(choices)}; got {value!r}.")
