"""Who is privileged. aif360's differences and ratios take their direction from this."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_aif360.origins import DatasetOrigin, FramesOrigin


def two_sides(
    decisions: fa.Decisions, privileged: str | None, *, favours_one: bool = False
) -> fa.Decisions:
    """The same rows in two groups: the unprivileged, and then the privileged."""
    if privileged is None:
        is_privileged = _by_default(decisions, favours_one)
    else:
        is_privileged = np.any([_in_group(decisions, name) for name in privileged.split("|")], 0)
    sides = np.where(decisions.group < 0, -1, is_privileged.astype(np.intp))
    return replace(decisions, group=sides, group_names=("unprivileged", "privileged"))


def codes_of(names: Sequence[str]) -> NDArray[np.float64]:
    """The numbers that aif360 would hold: the names themselves if they can be, else their order."""
    values = [_value(name) for name in names]
    numeric = all(isinstance(value, float) for value in values) and len({*values}) == len(values)
    return np.array(values if numeric else range(len(names)), dtype=np.float64)


def _by_default(decisions: fa.Decisions, favours_one: bool) -> NDArray[np.bool_]:
    """Rows that are privileged in every attribute."""
    origin = decisions.origin
    declared = origin.privileged if isinstance(origin, DatasetOrigin) else {}
    favours_one = favours_one or isinstance(origin, FramesOrigin)
    rows = np.ones(len(decisions), dtype=bool)
    for attribute, (labels, names) in decisions.with_group_labels({}).attributes.items():
        codes, values = codes_of(names), [_value(name) for name in names]
        if attribute in declared:
            chosen = np.isin(codes, declared[attribute])
        elif favours_one and 1 in values:
            chosen = np.array([value == 1 for value in values])
        else:
            chosen = codes == codes.max()
        rows &= chosen[labels]
    return rows


def _in_group(decisions: fa.Decisions, name: str) -> NDArray[np.bool_]:
    wanted = _values(name)
    groups: list[int] = []
    for table in (decisions, decisions.with_group_labels({})):  # By label, or else by code.
        groups = groups or [g for g, n in enumerate(table.group_names) if _values(n) == wanted]
    if not groups:
        raise fa.InputError(
            f"The privileged group {name!r} is not among the groups: "
            f"{', '.join(map(repr, decisions.group_names))}."
        )
    return np.isin(decisions.group, groups)


def _values(group_name: str) -> list[float | str]:
    return [_value(name.strip()) for name in group_name.split("&")]


def _value(name: str) -> float | str:
    """A name as a number if it is one, so that 1, 1.0 and True are one group."""
    try:
        number = float({"true": "1", "false": "0"}.get(name.lower(), name))
    except ValueError:
        return name
    return number if np.isfinite(number) else name
