"""Who is privileged, and who is not."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_aif360.columns import DatasetOrigin, FramesOrigin, Sides, codes_of, value_of

SIDE_NAMES = ("unprivileged", "privileged", "neither")


def sides_of(metric: Any) -> Sides | None:
    """The sides that one of aif360's metric objects was given, if any."""
    unprivileged, privileged = (
        tuple(tuple(group.items()) for group in groups or ())
        for groups in (metric.unprivileged_groups, metric.privileged_groups)
    )
    return Sides(unprivileged, privileged) if unprivileged and privileged else None


def two_sides(
    decisions: fa.Decisions,
    privileged: str | None,
    *,
    favours_one: bool = False,
    stated: Sides | None = None,
) -> fa.Decisions:
    """The same rows in three groups: the unprivileged, the privileged, and any on neither side."""
    if isinstance(decisions.origin, DatasetOrigin):
        stated = stated or decisions.origin.sides
    if privileged is not None:
        sides = np.any([_in_group(decisions, name) for name in privileged.split("|")], 0)
    elif stated is not None:
        sides = np.select([_on_side(decisions, side) for side in stated], [0, 1], 2)
    else:
        sides = _by_default(decisions, favours_one)
    group = np.where(decisions.group < 0, -1, sides.astype(np.intp))
    return replace(decisions, group=group, group_names=SIDE_NAMES)


def _on_side(decisions: fa.Decisions, side: tuple[Any, ...]) -> NDArray[np.bool_]:
    """Rows that have all the codes of any one of the side's groups."""
    attributes = decisions.with_group_labels({}).attributes
    if absent := {name for group in side for name, _ in group} - attributes.keys():
        raise fa.InputError(
            f"aif360's metric object sets its sides by {sorted(absent)}, but the data are grouped "
            f"by {list(attributes)}. Leave out group=, or name the privileged groups."
        )
    codes = {name: codes_of(names)[labels] for name, (labels, names) in attributes.items()}
    return np.asarray(np.any([np.all([codes[n] == code for n, code in g], 0) for g in side], 0))


def _by_default(decisions: fa.Decisions, favours_one: bool) -> NDArray[np.bool_]:
    """Rows that are privileged in every attribute."""
    origin = decisions.origin
    declared = origin.privileged if isinstance(origin, DatasetOrigin) else {}
    favours_one = favours_one or isinstance(origin, FramesOrigin)
    rows = np.ones(len(decisions), dtype=bool)
    for attribute, (labels, names) in decisions.with_group_labels({}).attributes.items():
        codes, values = codes_of(names), [value_of(name) for name in names]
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
    return [value_of(name.strip()) for name in group_name.split("&")]
