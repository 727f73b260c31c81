"""The names that a dataset's `protected_attribute_maps` gives to its groups' codes."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

_MAPS = "protected_attribute_maps"


def group_labels(dataset: Any) -> dict[str, dict[float, str]]:
    """For each protected attribute whose codes are all named, the name of each code."""
    attributes, maps = dataset.protected_attribute_names, dataset.metadata.get(_MAPS) or ()
    # AdultDataset and its like keep their default maps when they are given other attributes.
    defaults = {n: p.default for n, p in inspect.signature(type(dataset)).parameters.items()}
    if isinstance(stock := defaults.get("metadata"), Mapping) and stock.get(_MAPS) == maps:
        attributes = defaults.get("protected_attribute_names", attributes)
    by_name = dict(zip(attributes, maps, strict=True)) if len(attributes) == len(maps) else {}
    columns = zip(dataset.protected_attribute_names, dataset.protected_attributes.T, strict=True)
    return {
        name: {float(code): str(label) for code, label in names.items()}
        for name, codes in columns
        if isinstance(names := by_name.get(name), Mapping) and _are_names_of(codes, names)
    }


def as_codes(groups: Any, labels: Mapping[str, Mapping[float, str]]) -> list[Any]:
    """`keep_groups`, with each name of a group replaced by its code."""
    codes = {name: f"{code:g}" for names in labels.values() for code, name in names.items()}
    several = groups if np.ndim(groups) or isinstance(groups, set) else [groups]
    return [" & ".join(codes.get(part, part) for part in str(g).split(" & ")) for g in several]


def _are_names_of(codes: Any, names: Mapping[Any, Any]) -> bool:
    distinct = {str(name).strip().casefold() for name in names.values()} - {""}
    are_numbers = all(isinstance(code, Real) for code in names)
    return are_numbers and set(np.unique(codes)) <= set(names) and len(distinct) == len(names)
