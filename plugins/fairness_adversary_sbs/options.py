"""Checks on the samplers' options."""

import math
from numbers import Real

import fairness_adversary as fa


def require_positive(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise fa.InputError(f"{name} must be a number above 0; got {value!r}.")


def require_choice(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise fa.InputError(f"{name} must be {' or '.join(choices)}; got {value!r}.")
